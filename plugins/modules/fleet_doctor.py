#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_doctor
short_description: Name the first broken layer of each node, and the odd nodes
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Name the first broken layer of each node, and the odd nodes
  gpufleet.cluster.fleet_doctor:
"""
