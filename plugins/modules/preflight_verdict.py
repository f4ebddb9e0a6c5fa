#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: preflight_verdict
short_description: Report all mistakes, or schedule the work
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.plan]
options:
  dry_runs:
    description: The variable that holds each host's result of M(gpufleet.cluster.node_preflight).
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Report all mistakes, or schedule the work
  gpufleet.cluster.preflight_verdict:
    plan: "{{ _gpufleet_plan }}"
    dry_runs: _gpufleet_preflight
"""
