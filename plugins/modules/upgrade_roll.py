#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: upgrade_roll
short_description: Take the roll one stage further
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.plan]
options:
  stage:
    description: The stage.
    type: str
    required: true
    choices:
      - gate
      - drain
      - hand_over
      - prove
      - prove_restored
      - end
  hosts:
    description: The hosts of the batch.
    type: list
    elements: str
    default: []
  schedule:
    description: The result of M(gpufleet.cluster.preflight_verdict).
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Take the roll one stage further
  gpufleet.cluster.upgrade_roll:
    plan: "{{ _gpufleet_plan }}"
    stage: drain
"""
