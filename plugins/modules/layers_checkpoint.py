#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: layers_checkpoint
short_description: Save a host's versions and configs, or go back to them
description:
  - The host's half of M(gpufleet.cluster.node_checkpoint).
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.layers, gpufleet.cluster.checkpoint]
"""

EXAMPLES = r"""
- name: Save a host's versions and configs, or go back to them
  gpufleet.cluster.layers_checkpoint:
    name: a
    state: saved
    layers: {}
"""

from ..module_utils import checkpoint
from ..module_utils.module import ALL_LAYERS_OPTIONS, DiscreetModule, running


def main() -> None:
    options = {
        **ALL_LAYERS_OPTIONS,
        "name": {"type": "str", "required": True},
        "state": {"type": "str", "required": True, "choices": ["saved", "restored"]},
    }
    module = DiscreetModule(options)
    with running(module) as host:
        if module.params["state"] == "saved":
            module.exit_json(changed=checkpoint.save(host, module.params["name"], module.params["configs"]))
        module.exit_json(changed=True, reboot=checkpoint.restore(host, module.params["name"], module.params))


if __name__ == "__main__":
    main()
