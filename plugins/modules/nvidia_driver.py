#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: nvidia_driver
short_description: Install the NVIDIA driver
description: Chooses the modules from the GPUs' PCI ids, installs and holds the driver, blocks nouveau, and
  runs the persistence daemon and, with NVSwitches, the fabric manager.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.layer
options:
  source:
    description: NVIDIA's repository, the system's own packages, the GPU Operator's driver container, or whatever
      the host has.
    type: str
    choices: [nvidia, distro, operator, preinstalled]
    default: nvidia
  modules:
    description: The kind of kernel modules. C(auto) keeps what works, or else prefers the open ones from driver
      560 on.
    type: str
    choices: [auto, open, proprietary]
    default: auto
  gpudirect:
    description: How HCAs reach GPU memory. C(auto) takes DMA-BUF where it works, or else C(nvidia-peermem)
      if there is a vendor OFED.
    type: str
    choices: [none, auto, dmabuf, peermem]
    default: none
  epel_repository:
    description: Where RHEL and its kin get C(dkms) if their own sources lack it.
    type: str
    default: https://dl.fedoraproject.org/pub/epel
"""

EXAMPLES = r"""
- name: Install the NVIDIA driver
  gpufleet.cluster.nvidia_driver:
    repository: "https://developer.download.nvidia.com/compute/cuda/repos"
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
from ..module_utils.layers.nvidia_driver import NvidiaDriver
from ..module_utils.module import LAYER_OPTIONS, DiscreetModule


def main() -> None:
    options = {
        **LAYER_OPTIONS,
        "source": {"type": "str", "choices": ["nvidia", "distro", "operator", "preinstalled"], "default": "nvidia"},
        "modules": {"type": "str", "choices": ["auto", "open", "proprietary"], "default": "auto"},
        "gpudirect": {"type": "str", "choices": ["none", "auto", "dmabuf", "peermem"], "default": "none"},
        "epel_repository": {"type": "str", "default": "https://dl.fedoraproject.org/pub/epel"},
    }
    run_layer(DiscreetModule(options, supports_check_mode=True), NvidiaDriver)


if __name__ == "__main__":
    main()
