#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_verify
short_description: Run workloads on the free GPUs and over the fabric
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  dry:
    description: Whether the playbook runs in check mode.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Run workloads on the free GPUs and over the fabric
  gpufleet.cluster.fleet_verify:
"""
