#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_join
short_description: Join a host to a cluster
description: Makes a token that lasts 15 minutes, joins with the CA pinned, and deletes the token. A
  host in another cluster is refused.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.registration
options:
  kubeconfig:
    description: The kubeconfig on the controller. In check mode a missing file stands for a cluster that is
      yet to be made.
    type: path
    required: true
  control_plane:
    description: Joins as a control plane, once M(gpufleet.cluster.kubeadm_sponsor) has run on another.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Join a host to a cluster
  gpufleet.cluster.kubeadm_join:
    kubeconfig: prod.kubeconfig
    node_name: gpu-1
    node_address: 192.0.2.12
"""

RETURN = r"""
steps:
  description: What was done, or in check mode would be.
  type: list
  returned: success
pending:
  description: What was left, because it would disturb a host that is in use.
  type: list
  returned: success
disturbs:
  description: The most that the whole change would disturb, which is C(none), C(restart) or C(reboot).
  type: str
  returned: success
"""
