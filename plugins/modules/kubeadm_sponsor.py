#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_sponsor
short_description: Let further control planes in
description:
  - Uploads the CAs, encrypted with a key that only this run knows.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  kubeconfig:
    description: The kubeconfig on the controller.
    type: path
    required: true
  node_address:
    description: This control plane's address.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Let further control planes in
  gpufleet.cluster.kubeadm_sponsor:
    kubeconfig: prod.kubeconfig
    node_address: 192.0.2.11
"""
