#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_departure
short_description: Clean a host that leaves its cluster
description:
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  distribution:
    description: The kind of cluster.
    type: str
    choices: [kubeadm, rke, rke2]
    required: true
  authority:
    description: The cluster's CA certificate.
    type: str
    required: true
  staying_addresses:
    description: The addresses of the Nodes that stay.
    type: list
    elements: str
    required: true
  is_control_plane:
    description: Whether it may be a control plane.
    type: bool
    default: false
  node_name:
    description: The Node that it is taken for.
    type: str
  containerd_config:
    description: The config from which our logins are removed.
    type: path
    default: /etc/containerd/config.toml
"""

EXAMPLES = r"""
- name: Clean a host that leaves its cluster
  gpufleet.cluster.node_departure:
    distribution: kubeadm
    authority: "{{ certificate }}"
    staying_addresses: [192.0.2.11]
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import departure
from ..module_utils.module import run_plan


def main() -> None:
    options = {
        "distribution": {"type": "str", "choices": ["kubeadm", "rke", "rke2"], "required": True},
        "authority": {"type": "str", "required": True},
        "staying_addresses": {"type": "list", "elements": "str", "required": True},
        "is_control_plane": {"type": "bool", "default": False},
        "node_name": {"type": "str"},
        "containerd_config": {"type": "path", "default": departure.Leaver.containerd_config},
    }
    module = AnsibleModule(options, supports_check_mode=True)
    run_plan(module, lambda host: departure.plan(host, departure.Leaver(**module.params)))


if __name__ == "__main__":
    main()
