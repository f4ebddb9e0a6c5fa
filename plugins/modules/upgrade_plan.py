#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: upgrade_plan
short_description: Show the plan of an upgrade, and save the Helm values
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.plan, gpufleet.cluster.schedule]
options:
  dry_runs:
    description: The variable that holds each host's result of M(gpufleet.cluster.node_preflight).
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Show the plan of an upgrade, and save the Helm values
  gpufleet.cluster.upgrade_plan:
    plan: "{{ _gpufleet_plan }}"
    schedule: "{{ _gpufleet_schedule }}"
    dry_runs: _gpufleet_preflight
"""
