#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_reset
short_description: Check a reset, or finish it
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  stage:
    description: C(check) comes before the hosts are cleaned, and C(finish) after.
    type: str
    required: true
    choices: [check, finish]
"""

EXAMPLES = r"""
- name: Check a reset, or finish it
  gpufleet.cluster.cluster_reset:
    stage: check
"""
