#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_evidence
short_description: Gather the evidence on a host
description:
  - Keeps it on the controller until the run ends. A host that gives none is a finding, not a failure.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Gather the evidence on a host
  gpufleet.cluster.node_evidence:
"""
