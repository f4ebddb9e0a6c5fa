#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeconfig
short_description: Save a control plane's kubeconfig on the controller
description: The file gets mode 0600. Contexts that the user has edited survive.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.attributes]
attributes:
  diff_mode:
    support: none
options:
  path:
    description: Where to save it. Without one it is kept for this run only.
    type: path
  addresses:
    description: The host's addresses, of which the controller uses the first that resolves.
    type: list
    elements: str
    default: []
  shared_address:
    description: The address at which all control planes answer, for the saved file.
    type: str
"""

EXAMPLES = r"""
- name: Save a control plane's kubeconfig on the controller
  gpufleet.cluster.kubeconfig:
    path: prod.kubeconfig
    addresses: [192.0.2.11]
"""
