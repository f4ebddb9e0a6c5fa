#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_preflight
short_description: Dry-run a host's layers and config edits
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  plan:
    description: The host's part of the plan.
    type: dict
    required: true
  drained:
    description: Whether the node has been drained.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Dry-run a host's layers and config edits
  gpufleet.cluster.node_preflight:
    plan: "{{ _gpufleet_plan.hosts[inventory_hostname] }}"
"""
