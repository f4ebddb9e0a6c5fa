#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rke_worker
short_description: Prepare a host for RKE
description:
  - Sets up kernel modules and settings, and an account that may forward Docker's socket over SSH.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.node]
options:
  user:
    description: The account that RKE logs in to. The playbooks take that of the host's entry, or else the last
      worker's.
    type: str
    default: rke
  public_keys:
    description: The keys that may log in to it. The playbooks derive them from RKE's private key.
    type: list
    elements: str
    default: []
  signs_with_sha1:
    description: Whether the account may log in with an RSA key by SHA-1.
    type: bool
    default: false
  allow_swap:
    description: False turns swap off. The playbooks derive it from C(fail_swap_on).
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Prepare a host for RKE
  gpufleet.cluster.rke_worker:
    user: rke
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.layers.rke_host import RkeHost
from ..module_utils.module import NODE_OPTIONS, build, run_plan


def main() -> None:
    options = {
        **NODE_OPTIONS,
        "user": {"type": "str", "default": "rke"},
        "public_keys": {"type": "list", "elements": "str", "default": [], "no_log": False},
        "signs_with_sha1": {"type": "bool", "default": False},
        "allow_swap": {"type": "bool", "default": True},
    }
    module = AnsibleModule(options, supports_check_mode=True)
    run_plan(module, build(RkeHost, module.params).plan)


if __name__ == "__main__":
    main()
