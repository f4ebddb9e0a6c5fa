#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_facts
short_description: Read a host's GPUs, HCAs and their places
description: Needs no driver and no vendor tool. It changes nothing, and asks C(nvidia-smi) only when the driver
  is already loaded.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.attributes]
attributes:
  diff_mode:
    support: none
options:
  root:
    description: Another value reads a captured C(/sys) and C(/proc) below it, and runs no command.
    type: path
    default: /
  management_addresses:
    description: Addresses whose interfaces count as management, besides that of the default route.
    type: list
    elements: str
    default: []
  hca_roles:
    description: Roles that replace the detected ones, by an HCA's PCI address, name or interface.
    type: dict
    default: {}
  await_gpus:
    description: Seconds to wait for the driver and the NVSwitch fabric to come up.
    type: int
    default: 0
  await_ports:
    description: Seconds to wait for the compute ports to come up.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Read a host's GPUs, HCAs and their places
  gpufleet.cluster.node_facts:
    hca_roles: {mlx5_2: storage}
"""

RETURN = r"""
ansible_facts:
  description: C(gpufleet.gpus) and C(gpufleet.hcas), each with C(pci_address). A GPU has C(nearest_hca), the
    compute HCA on its PCIe switch. An HCA has C(name), C(netdevs), C(link_layer), C(rate_gbps), C(ports) and
    C(role), which is C(compute), C(storage), C(management), C(nvswitch) or C(virtual_function). The other
    keys are internal.
  type: dict
  returned: success
"""

from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import health
from ..module_utils.module import running
from ..module_utils.topology import ROLES


def main() -> None:
    options = {
        "root": {"type": "path", "default": "/"},
        "management_addresses": {"type": "list", "elements": "str", "default": []},
        "hca_roles": {"type": "dict", "default": {}},
        "await_gpus": {"type": "int", "default": 0},
        "await_ports": {"type": "int", "default": 0},
    }
    module = AnsibleModule(options, supports_check_mode=True)
    params = module.params
    roles = {name: role for name, role in params["hca_roles"].items() if role in ROLES}
    for name in set(params["hca_roles"]) - set(roles):
        module.warn(f"The role given to {name} is none of {', '.join(ROLES)}, and is ignored.")
    with running(module, params["root"]) as host:
        found = health.settled_survey(
            host, params["management_addresses"], roles, params["await_gpus"], params["await_ports"]
        )
        module.exit_json(changed=False, ansible_facts={"gpufleet": asdict(found)})


if __name__ == "__main__":
    main()
