#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: nvidia_container_toolkit
short_description: Install the NVIDIA container toolkit
description: Installs and holds its four packages at one version.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.layer
options:
  source:
    description: NVIDIA's repository, the GPU Operator, or whatever the host has.
    type: str
    choices: [nvidia, operator, preinstalled]
    default: nvidia
"""

EXAMPLES = r"""
- name: Install the NVIDIA container toolkit
  gpufleet.cluster.nvidia_container_toolkit:
    repository: "https://nvidia.github.io/libnvidia-container"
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
from ..module_utils.layers.toolkit import Toolkit
from ..module_utils.module import LAYER_OPTIONS, DiscreetModule


def main() -> None:
    options = {
        **LAYER_OPTIONS,
        "source": {"type": "str", "choices": ["nvidia", "operator", "preinstalled"], "default": "nvidia"},
    }
    run_layer(DiscreetModule(options, supports_check_mode=True), Toolkit)


if __name__ == "__main__":
    main()
