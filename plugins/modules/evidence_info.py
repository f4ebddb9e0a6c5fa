#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: evidence_info
short_description: Read all that a diagnosis needs of a host
description:
  - The host's half of M(gpufleet.cluster.node_evidence). Its result is not redacted.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  management_addresses:
    description: Addresses whose interfaces count as management.
    type: list
    elements: str
    default: []
  hca_roles:
    description: Roles that replace the detected ones.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Read all that a diagnosis needs of a host
  gpufleet.cluster.evidence_info:
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.evidence import gather
from ..module_utils.host import Host


def main() -> None:
    options = {
        "management_addresses": {"type": "list", "elements": "str", "default": []},
        "hca_roles": {"type": "dict", "default": {}},
    }
    module = AnsibleModule(options, supports_check_mode=True)
    module.exit_json(changed=False, evidence=gather.everything(Host(), **module.params))


if __name__ == "__main__":
    main()
