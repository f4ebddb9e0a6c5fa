#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_checkpoint
short_description: Save what a node has before its upgrade, or go back to it
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.checkpoint]
options:
  plan:
    description: The host's part of the plan.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Save what a node has before its upgrade, or go back to it
  gpufleet.cluster.node_checkpoint:
    plan: "{{ _host }}"
    name: a
    state: saved
"""
