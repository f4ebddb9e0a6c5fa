#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: nic_cluster_policy
short_description: Apply the NIC policies and the secondary networks
description:
  - Generates the pools from the HCAs recorded on the Nodes, and replays every selector against every node
    first.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  kubeconfig:
    description: The kubeconfig on the controller. In check mode a missing file stands for a cluster that is
      yet to be made.
    type: path
    required: true
  operator_version:
    description: The Network Operator's version.
    type: str
    required: true
  owns_driver:
    description: Whether the operator runs the RDMA driver, in a container.
    type: bool
    default: false
  shares:
    description: How many pods on a node can use a pool at once.
    type: int
    default: 100
  image_repository:
    description: Where the RDMA plugin's image is.
    type: str
    default: nvcr.io/nvidia/mellanox
  policy:
    description: Merged last over the NicClusterPolicy's spec.
    type: dict
    default: {}
  disturb:
    description: Applies a change of the RDMA driver too.
    type: bool
    default: false
  planned:
    description: In check mode, the Nodes as they would be.
    type: list
    elements: dict
    default: []
  pull_secrets:
    description: The names of the images' pull secrets.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Apply the NicClusterPolicy
  gpufleet.cluster.nic_cluster_policy:
    kubeconfig: prod.kubeconfig
    operator_version: "26.7.1"
"""
