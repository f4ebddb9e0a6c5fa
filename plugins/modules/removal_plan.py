#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: removal_plan
short_description: Work out which Nodes and hosts leave
description:
  - Delegate it to RKE's host.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  access:
    description: The result of M(gpufleet.cluster.cluster_access).
    type: dict
    required: true
  subject:
    description: The host whose variables describe the cluster.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Work out which Nodes and hosts leave
  gpufleet.cluster.removal_plan:
    access: "{{ _gpufleet_access }}"
    subject: gpu-1
"""
