#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rke_preflight
short_description: Check that rke would only add the new hosts
description:
  - Delegate it to RKE's host.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  access:
    description: The result of M(gpufleet.cluster.cluster_access).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Check that rke would only add the new hosts
  gpufleet.cluster.rke_preflight:
    access: "{{ _gpufleet_access }}"
"""
