#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rke2_join
short_description: Join a host to an RKE2 cluster as an agent
description:
  - Makes a token that lasts 15 minutes and pins the CA, starts the agent, and deletes the token.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  kubeconfig:
    description: The kubeconfig on the controller.
    type: path
    required: true
  node_name:
    description: The Node's name.
    type: str
    required: true
  node_address:
    description: The Node's IPv4 address.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Join a host to an RKE2 cluster as an agent
  gpufleet.cluster.rke2_join:
    kubeconfig: prod.kubeconfig
    node_name: gpu-1
    node_address: 192.0.2.12
"""
