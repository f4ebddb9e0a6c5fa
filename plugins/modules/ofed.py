#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ofed
short_description: Install the RDMA stack
description: Installs and holds the stack, and loads the modules that the RDMA device plugin needs. It never
  reloads a running stack and never flashes firmware.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.layer]
options:
  source:
    description: DOCA-OFED from NVIDIA, the kernel's own stack, or whatever the host has.
    type: str
    choices: [doca, inbox, preinstalled]
    default: doca
"""

EXAMPLES = r"""
- name: Install the RDMA stack
  gpufleet.cluster.ofed:
    repository: https://linux.mellanox.com/public/repo/doca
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

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.layers.ofed import Ofed
from ..module_utils.module import LAYER_OPTIONS, run_layer


def main() -> None:
    options = {
        **LAYER_OPTIONS,
        "source": {"type": "str", "choices": ["doca", "inbox", "preinstalled"], "default": "doca"},
    }
    run_layer(AnsibleModule(options, supports_check_mode=True), Ofed)


if __name__ == "__main__":
    main()
