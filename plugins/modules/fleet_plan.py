#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_plan
short_description: Resolve the wanted state
description:
  - Checks the inventory against the surveys, the cluster and the charts, and derives what the roles are given.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  access:
    description: The result of M(gpufleet.cluster.cluster_access), if it ran.
    type: dict
    default: {}
  rke:
    description: The result of M(gpufleet.cluster.rke_preflight), if it ran.
    type: dict
    default: {}
  upgrading:
    description: Whether the run is an upgrade.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Resolve the wanted state
  gpufleet.cluster.fleet_plan:
    upgrading: false
"""
