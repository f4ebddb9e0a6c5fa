#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rke_config
short_description: Add nodes to an RKE cluster file, or remove them
description:
  - Adding only inserts lines, in the file's own style, and removing only deletes lines. The result is parsed again
    before it is written, and the old file is kept beside it. It never runs C(rke).
  - A node is known by its address. One that is there with other values is refused. The file may have up to 1 MiB and
    64 levels.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.attributes]
options:
  path:
    description: The cluster file.
    type: path
    required: true
  nodes:
    description: Entries in RKE's own keys. C(address) is enough to remove one; adding needs C(user) and C(role) too.
    type: list
    elements: dict
    required: true
  state:
    description: Whether they should be in the file.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = r"""
- name: Add nodes to an RKE cluster file, or remove them
  gpufleet.cluster.rke_config:
    path: cluster.yml
    nodes:
      - {address: 192.0.2.12, user: rke, role: [worker]}
"""
