#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: host_python
short_description: Find a Python of 3.9 or newer, or unpack a private one
description:
  - Returns its path as C(interpreter).
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Find a Python of 3.9 or newer, or unpack a private one
  gpufleet.cluster.host_python:
"""
