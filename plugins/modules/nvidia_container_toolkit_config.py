#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: nvidia_container_toolkit_config
short_description: Edit the toolkit's config
description: Makes the toolkit ignore C(NVIDIA_VISIBLE_DEVICES) from unprivileged containers. Other settings
  and comments survive.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.attributes]
options:
  path:
    description: The config.
    type: str
    default: /etc/nvidia-container-runtime/config.toml
  isolate:
    description: Ignores C(NVIDIA_VISIBLE_DEVICES) from unprivileged containers. Turn it off only for a host
      whose containers ask that way, as C(docker run --gpus) may.
    type: bool
    default: true
  accept_mounts:
    description: Lets a device plugin name a container's GPUs by mounts, as its C(volume-mounts) strategy does.
    type: bool
    default: false
  driver_root:
    description: Where the driver's files are, if the GPU Operator owns the driver.
    type: str
  disturb:
    description: Whether a host that is in a cluster may be disturbed. Drain it first.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Edit the toolkit's config
  gpufleet.cluster.nvidia_container_toolkit_config:
    path: /etc/nvidia-container-runtime/config.toml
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
