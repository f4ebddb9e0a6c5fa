#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: docker_config
short_description: Edit Docker's daemon.json
description:
  - Merges into the file, and reloads Docker if that is enough. A key that clashes with a flag of the unit
    is refused.
  - The old file is kept beside it, and is put back if Docker does not come back healthy. The file may have
    up to 256 KiB and 64 levels.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.attributes]
options:
  path:
    description: The config.
    type: str
    default: /etc/docker/daemon.json
  nvidia_runtime:
    description: C(present) adds the C(nvidia) runtime. C(default) also makes it the default, and C(secondary)
      makes sure that it is not. C(keep) leaves it as it is.
    type: str
    choices: [present, default, secondary, absent, keep]
    default: keep
  unlimited_locked_memory:
    description: Lets containers lock any amount of memory, as RDMA needs.
    type: bool
    default: false
  settings:
    description: Any further settings. Maps merge, and a null removes its key. Mirrors, insecure registries,
      labels, C(exec-opts) and C(storage-opts) are added to; other lists are replaced.
    type: dict
    default: {}
  restart:
    description: False only edits the file.
    type: bool
    default: true
  disturb:
    description: Whether a host that is in a cluster may be disturbed. Drain it first.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Edit Docker's daemon.json
  gpufleet.cluster.docker_config:
    nvidia_runtime: default
"""

RETURN = r"""
steps:
  description: What was done, or in check mode would be.
  type: list
  returned: success
pending:
  description: What was left, because it would disturb a host that is in use.
  type: list
  returned: success
disturbs:
  description: The most that the whole change would disturb, which is C(none), C(restart) or C(reboot).
  type: str
  returned: success
"""
