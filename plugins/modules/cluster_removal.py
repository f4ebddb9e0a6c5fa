#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_removal
short_description: Drain or delete the Nodes that leave
description:
  - Delegate it to RKE's host.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  subject:
    description: The host whose variables describe the cluster.
    type: str
    required: true
  plan:
    description: The result of M(gpufleet.cluster.removal_plan).
    type: dict
    required: true
  reached:
    description: The hosts that answer.
    type: list
    elements: str
    required: true
  stage:
    description: C(drain) also runs rke, and C(etcd) runs on a control plane that stays.
    type: str
    choices: [drain, etcd, delete]
    required: true
"""

EXAMPLES = r"""
- name: Drain or delete the Nodes that leave
  gpufleet.cluster.cluster_removal:
    subject: gpu-1
    plan: "{{ _gpufleet_removal }}"
    reached: [gpu-1]
    stage: drain
"""
