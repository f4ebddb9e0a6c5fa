#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: containerd_config
short_description: Edit containerd's config
description:
  - Turns CRI and systemd cgroups on, in whichever file wins the CRI section and in that file's config version.
    Other settings and comments survive.
  - The old file is kept beside it, and is put back if containerd does not come back healthy. Files may have
    up to 256 KiB and 64 levels.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.attributes]
options:
  path:
    description: The root config.
    type: str
    default: /etc/containerd/config.toml
  nvidia_runtime:
    description: C(present) adds the C(nvidia) runtime. C(default) also makes it the default, and C(secondary)
      makes sure that it is not. C(keep) leaves it as it is.
    type: str
    choices: [present, default, secondary, absent, keep]
    default: keep
  sandbox_image:
    description: The pause image.
    type: str
  cni_bin_dir:
    description: The folder of the CNI plugins.
    type: str
  registry_mirrors:
    description: By registry, a list of mirror URLs. Mirrors that were added this way and are no longer listed
      are removed.
    type: dict
  settings:
    description: Any further settings, laid out as in the file and applied last. A null removes its key.
    type: dict
    default: {}
  restart:
    description: False only edits the files.
    type: bool
    default: true
  disturb:
    description: Whether a host that is in a cluster may be disturbed. Drain it first.
    type: bool
    default: false
  registries:
    description: Private registries, each with its C(name), and any of C(ca) as PEM text, C(username) and
      C(password).
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Edit containerd's config
  gpufleet.cluster.containerd_config:
    nvidia_runtime: present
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
