#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_artifacts
short_description: List what a closed site must mirror, and check its mirror
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: List what a closed site must mirror, and check its mirror
  gpufleet.cluster.fleet_artifacts:
"""
