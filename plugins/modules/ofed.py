#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ofed
short_description: Install the RDMA stack
description: Installs and holds the stack, and loads the modules that the RDMA device plugin needs. It never
  reloads a running stack and flashes firmware only if asked.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.layer
options:
  source:
    description: DOCA-OFED from NVIDIA, the kernel's own stack, an MLNX_OFED tarball, the Network Operator's
      driver container, or whatever the host has. With auto a host keeps what it or its peers have; a blank
      one gets DOCA if that is known to build on its kernel, or else the kernel's own stack.
    type: str
    choices: [doca, inbox, mlnx, operator, preinstalled, auto]
    default: auto
  tarball:
    description: The MLNX_OFED tarball under its own name, as a URL or a path. A path is looked for on the
      controller, and then on the host.
    type: str
  checksum:
    description: The tarball's SHA-256.
    type: str
  tarball_staged:
    description: Whether the tarball is copied from the controller to C(/var/cache/gpufleet).
    type: bool
    default: false
  add_kernel_support:
    description: Builds the tarball's modules for the kernel that boots next. By default only on RHEL and its
      kin, since the others use DKMS.
    type: bool
  update_firmware:
    description: Lets the stack flash the cards' firmware.
    type: bool
    default: false
  subnet_manager:
    description: Runs OpenSM.
    type: bool
    default: false
  epel_repository:
    description: Where RHEL and its kin get C(dkms) if their own sources lack it.
    type: str
    default: https://dl.fedoraproject.org/pub/epel
"""

EXAMPLES = r"""
- name: Install the RDMA stack
  gpufleet.cluster.ofed:
    repository: "https://linux.mellanox.com/public/repo/doca"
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
from ..module_utils.layers.ofed import Ofed
from ..module_utils.module import LAYER_OPTIONS, DiscreetModule


def main() -> None:
    options = {
        **LAYER_OPTIONS,
        "source": {
            "type": "str",
            "choices": ["doca", "inbox", "mlnx", "operator", "preinstalled", "auto"],
            "default": "auto",
        },
        "tarball": {"type": "str"},
        "checksum": {"type": "str"},
        "tarball_staged": {"type": "bool", "default": False},
        "add_kernel_support": {"type": "bool"},
        "update_firmware": {"type": "bool", "default": False},
        "subnet_manager": {"type": "bool", "default": False},
        "epel_repository": {"type": "str", "default": "https://dl.fedoraproject.org/pub/epel"},
    }
    run_layer(DiscreetModule(options, supports_check_mode=True), Ofed)


if __name__ == "__main__":
    main()
