#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: docker
short_description: Install Docker
description: Installs and holds Docker, or adopts the one that is there, and gives its unit the proxy.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.layer
  - gpufleet.cluster.registries
options:
  source:
    description: Docker's repository, the system's own package, or whatever the host has.
    type: str
    choices: [docker, distro, preinstalled]
    default: docker
"""

EXAMPLES = r"""
- name: Install Docker
  gpufleet.cluster.docker:
    repository: "https://download.docker.com/linux"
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
reboot:
  description: Why the host needs a reboot. The module never reboots.
  type: list
  returned: success
version:
  description: The version that the host has afterwards.
  type: str
  returned: success
"""

from ..module_utils.layers.base import run_layer
from ..module_utils.layers.runtimes import Docker
from ..module_utils.module import LAYER_OPTIONS, REGISTRY_OPTIONS, DiscreetModule


def main() -> None:
    options = {
        **REGISTRY_OPTIONS,
        **LAYER_OPTIONS,
        "source": {"type": "str", "choices": ["docker", "distro", "preinstalled"], "default": "docker"},
    }
    run_layer(DiscreetModule(options, supports_check_mode=True), Docker)


if __name__ == "__main__":
    main()
