#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_members
short_description: Remove members of etcd
description:
  - Runs on a control plane that stays. Refuses to cost etcd its quorum, and confirms that the members are
    gone.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  absent:
    description: The members' names or addresses.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Remove members of etcd
  gpufleet.cluster.etcd_members:
    absent: [cp-1]
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import etcd
from ..module_utils.module import run_plan


def main() -> None:
    module = AnsibleModule({"absent": {"type": "list", "elements": "str", "required": True}}, supports_check_mode=True)
    run_plan(module, lambda host: etcd.plan_removal(host, module.params["absent"]))


if __name__ == "__main__":
    main()
