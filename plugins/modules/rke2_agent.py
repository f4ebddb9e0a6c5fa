#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rke2_agent
short_description: Start RKE2's agent
description:
  - The host's half of M(gpufleet.cluster.rke2_join).
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  node_name:
    description: The Node's name.
    type: str
    required: true
  node_address:
    description: The Node's IPv4 address.
    type: str
    required: true
  endpoint:
    description: The supervisor's name and port.
    type: str
    required: true
  authority:
    description: The cluster's CA certificate.
    type: str
    required: true
  token:
    description: The join token.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Start RKE2's agent
  gpufleet.cluster.rke2_agent:
    node_name: gpu-1
    node_address: 192.0.2.12
    endpoint: 192.0.2.11:9345
    authority: "{{ certificate }}"
    token: "{{ token }}"
"""

from ..module_utils.layers.rke2_host import plan_join
from ..module_utils.module import DiscreetModule, run_plan


def main() -> None:
    options = {
        **{name: {"type": "str", "required": True} for name in ("node_name", "node_address", "endpoint", "authority")},
        "token": {"type": "str", "required": True, "no_log": True},
    }
    module = DiscreetModule(options, supports_check_mode=True)
    params = module.params
    settings = {
        "server": f"https://{params['endpoint']}",
        "token": params["token"],
        "node-name": params["node_name"],
        "node-ip": params["node_address"],
    }
    run_plan(module, lambda host: plan_join(host, params["authority"], settings))


if __name__ == "__main__":
    main()
