#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: config_files
short_description: Read or replace config files
description:
  - The host's half of M(gpufleet.cluster.containerd_config) and its kin. Its result is not redacted.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  path:
    description: The config. It is returned unless O(write) is given.
    type: path
    required: true
  write:
    description: Files to replace, each with C(path), C(text) and the digest C(read_as).
    type: list
    elements: dict
  service:
    description: What owns the files.
    type: str
    choices: [containerd, docker, nvidia_container_toolkit]
  reload_suffices:
    description: Whether the service takes these changes without a restart.
    type: bool
    default: false
  disturb:
    description: Whether a host that is in a cluster may be disturbed. Drain it first.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read or replace config files
  gpufleet.cluster.config_files:
    path: /etc/containerd/config.toml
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

from ..module_utils import configs
from ..module_utils.files import Edit
from ..module_utils.module import DiscreetModule, run_plan, running


def main() -> None:
    options = {
        "path": {"type": "path", "required": True},
        "write": {"type": "list", "elements": "dict"},
        "service": {"type": "str", "choices": ["containerd", "docker", "nvidia_container_toolkit"]},
        "reload_suffices": {"type": "bool", "default": False},
        "disturb": {"type": "bool", "default": False},
    }
    module = DiscreetModule(options, supports_check_mode=True)
    path, service, reloads = (module.params[name] for name in ("path", "service", "reload_suffices"))
    if module.params["write"] is None:
        with running(module) as host:
            module.exit_json(changed=False, **configs.read(host, path, service))
    edits = [Edit(**edit) for edit in module.params["write"]]
    run_plan(module, lambda host: configs.plan(host, path, edits, service, reload_suffices=reloads))


if __name__ == "__main__":
    main()
