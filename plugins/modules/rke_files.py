#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rke_files
short_description: Work on an RKE cluster's files
description:
  - The host's half of M(gpufleet.cluster.rke_config) and its kin. Its result is not redacted.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  path:
    description: The cluster file.
    type: path
    required: true
  operation:
    description: C(read) and C(examine) change nothing.
    type: str
    choices: [read, examine, secure, write, update]
    required: true
  program:
    description: The rke binary.
    type: path
    default: rke
  fingerprint:
    description: What C(read) returned, if the files must be as they were then.
    type: str
  text:
    description: The new config.
    type: str
  reach:
    description: Nodes whose Docker must answer.
    type: list
    elements: dict
    default: []
  newcomers:
    description: Nodes whose public keys are wanted.
    type: list
    elements: dict
    default: []
  redeploy:
    description: Addresses that the state must forget first.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Work on an RKE cluster's files
  gpufleet.cluster.rke_files:
    path: cluster.yml
    operation: read
"""

from ..module_utils.module import DiscreetModule, running
from ..module_utils.rke_cluster import Cluster


def main() -> None:
    options = {
        "path": {"type": "path", "required": True},
        "operation": {"type": "str", "choices": ["read", "examine", "secure", "write", "update"], "required": True},
        "program": {"type": "path", "default": "rke"},
        "fingerprint": {"type": "str"},
        "text": {"type": "str"},
        "reach": {"type": "list", "elements": "dict", "default": []},
        "newcomers": {"type": "list", "elements": "dict", "default": []},
        "redeploy": {"type": "list", "elements": "str", "default": []},
    }
    module = DiscreetModule(options, supports_check_mode=True)
    params, operation = module.params, module.params["operation"]
    with running(module) as host:
        cluster = Cluster(host, params["path"], params["program"])
        with cluster.alone(params["fingerprint"]):
            if operation == "read":
                module.exit_json(changed=False, **cluster.read())
            elif operation == "examine":
                module.exit_json(changed=False, **cluster.examine(params["reach"], params["newcomers"]))
            elif module.check_mode:
                module.exit_json(changed=True)
            elif operation == "secure":
                module.exit_json(changed=True, steps=cluster.secure(params["text"]))
            elif operation == "write":
                cluster.write(params["text"])
            else:
                cluster.update(params["text"], params["redeploy"])
        module.exit_json(changed=True)


if __name__ == "__main__":
    main()
