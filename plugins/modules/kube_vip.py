#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kube_vip
short_description: Run kube-vip on a control plane
description:
  - Writes its static pod, in ARP mode with leader election.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.attributes]
options:
  address:
    description: A free IPv4 address in the control planes' network. Without one kube-vip is removed.
    type: str
  interface:
    description: Its interface. The playbooks use that of the node's address.
    type: str
  image:
    description: kube-vip's image.
    type: str
    default: ghcr.io/kube-vip/kube-vip:v1.2.3
  founder:
    description: Whether C(kubeadm init) is about to run here. The playbooks derive it.
    type: bool
    default: false
  unclaimed:
    description: Whether no control plane has the address, so that nothing may answer at it. The playbooks
      derive it.
    type: bool
    default: false
  disturb:
    description: Changes or removes an address that is in use too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Run kube-vip on a control plane
  gpufleet.cluster.kube_vip:
    address: 192.0.2.10
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.layers.kube_vip import KubeVip
from ..module_utils.module import build, run_plan


def main() -> None:
    options = {
        "address": {"type": "str"},
        "interface": {"type": "str"},
        "image": {"type": "str", "default": KubeVip.image},
        **{name: {"type": "bool", "default": False} for name in ("founder", "unclaimed", "disturb")},
    }
    module = AnsibleModule(options, supports_check_mode=True)
    run_plan(module, build(KubeVip, module.params).plan)


if __name__ == "__main__":
    main()
