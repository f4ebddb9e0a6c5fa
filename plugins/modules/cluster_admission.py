#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_admission
short_description: Create the Nodes that must be there before their kubelets
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.plan, gpufleet.cluster.schedule]
"""

EXAMPLES = r"""
- name: Create the new Nodes, cordoned
  gpufleet.cluster.cluster_admission:
    plan: "{{ _gpufleet_plan }}"
    schedule: "{{ _gpufleet_schedule }}"
"""
