#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_lease
short_description: Keep other runs off the cluster until this one ends
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  kubeconfig:
    description: The kubeconfig on the controller.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Keep other runs off the cluster until this one ends
  gpufleet.cluster.cluster_lease:
    kubeconfig: prod.kubeconfig
"""
