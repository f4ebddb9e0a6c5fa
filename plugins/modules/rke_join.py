#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rke_join
short_description: Add the new hosts with rke
description:
  - Delegate it to RKE's host.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.plan, gpufleet.cluster.schedule]
"""

EXAMPLES = r"""
- name: Add the new hosts with rke
  gpufleet.cluster.rke_join:
    plan: "{{ _gpufleet_plan }}"
    schedule: "{{ _gpufleet_schedule }}"
"""
