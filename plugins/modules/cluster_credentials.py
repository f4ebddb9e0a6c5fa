#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_credentials
short_description: Fetch a control plane's kubeconfig for this run
description:
  - Delegate it to that control plane. One that does not answer is no failure.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  control_plane:
    description: Its name in the inventory.
    type: str
    required: true
  only_ours:
    description: Whether a control plane that C(site) did not make is passed over.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Fetch a control plane's kubeconfig for this run
  gpufleet.cluster.cluster_credentials:
    control_plane: cp-1
  delegate_to: cp-1
"""
