#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_worker
short_description: Run kubeadm join
description:
  - The host's half of M(gpufleet.cluster.kubeadm_join).
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.registration]
options:
  endpoint:
    description: The API's name and port.
    type: str
    required: true
  authority:
    description: The cluster's CA certificate.
    type: str
    required: true
  authority_path:
    description: Where the cluster's kubelets expect it.
    type: str
    default: /etc/kubernetes/pki/ca.crt
  cgroup_driver:
    description: That of the kubelets' shared config.
    type: str
    default: systemd
  resolver_path:
    description: That of the kubelets' shared config.
    type: str
  local_proxy:
    description: The C(image), C(port) and C(servers) of the proxy that each node runs, if any.
    type: dict
  token:
    description: The join token.
    type: str
  sponsorship:
    description: For a control plane, the result of M(gpufleet.cluster.kubeadm_certificates).
    type: dict
"""

EXAMPLES = r"""
- name: Run kubeadm join
  gpufleet.cluster.kubeadm_worker:
    node_name: gpu-1
    node_address: 192.0.2.12
    endpoint: api.example.com:6443
    authority: "{{ certificate }}"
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

from ..module_utils.kubeadm import Invitation, plan_join
from ..module_utils.kubeadm_config import Registration
from ..module_utils.module import REGISTRATION_OPTIONS, DiscreetModule, build, run_plan


def main() -> None:
    options = {
        **REGISTRATION_OPTIONS,
        "endpoint": {"type": "str", "required": True},
        "authority": {"type": "str", "required": True},
        "authority_path": {"type": "str", "default": Invitation.authority_path},
        "cgroup_driver": {"type": "str", "default": Invitation.cgroup_driver},
        "resolver_path": {"type": "str"},
        "local_proxy": {"type": "dict"},
        "sponsorship": {"type": "dict"},
        "token": {"no_log": True, "type": "str"},
    }
    module = DiscreetModule(options, supports_check_mode=True)
    run_plan(module, lambda host: plan_join(host, build(Registration, module.params), build(Invitation, module.params)))


if __name__ == "__main__":
    main()
