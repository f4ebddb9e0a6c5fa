#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: controller_check
short_description: Check the controller's libraries and the inventory's groups
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  goal:
    description: The playbook.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Check the controller's libraries and the inventory's groups
  gpufleet.cluster.controller_check:
    goal: site
"""
