#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_access
short_description: Find a cluster that exists, and the hosts to work on
description:
  - Delegate it to RKE's host, or to the controller.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  subject:
    description: The host whose variables describe the cluster.
    type: str
    required: true
  goal:
    description: What the run is for.
    type: str
    choices: [add, upgrade, remove]
    required: true
"""

EXAMPLES = r"""
- name: Find a cluster that exists, and the hosts to work on
  gpufleet.cluster.cluster_access:
    subject: gpu-1
    goal: add
"""
