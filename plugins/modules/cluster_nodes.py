#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_nodes
short_description: Label, taint and record the Nodes
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.plan, gpufleet.cluster.schedule]
options:
  drained:
    description: Hosts that an upgrade has drained. If there are any, only they are changed.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Label, taint and record the Nodes
  gpufleet.cluster.cluster_nodes:
    plan: "{{ _gpufleet_plan }}"
    schedule: "{{ _gpufleet_schedule }}"
"""
