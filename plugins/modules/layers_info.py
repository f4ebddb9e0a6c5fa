#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: layers_info
short_description: Dry-run all of a host's layers
description:
  - Finds every step and every refusal in one call. Its result is not redacted.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  layers:
    description: Each role's options.
    type: dict
    required: true
  configs:
    description: By role, the config to return.
    type: dict
    default: {}
  proxy:
    description: The HTTP proxy.
    type: str
  no_proxy:
    description: Names and networks that are reached without the proxy.
    type: list
    elements: str
    default: []
  epel_repository:
    description: Where RHEL and its kin get C(dkms) if their own sources lack it.
    type: str
    default: https://dl.fedoraproject.org/pub/epel
  vault_repository:
    description: Where CentOS 7 gets its own packages if its stock repositories are dead.
    type: str
    default: https://vault.centos.org
  endpoints:
    description: Names and ports that the host must be able to reach.
    type: list
    elements: str
    default: []
  disturb:
    description: Whether a host that is in a cluster may be disturbed. Drain it first.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Dry-run all of a host's layers
  gpufleet.cluster.layers_info:
    layers:
      ofed: {source: inbox}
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

from ..module_utils import catalog, dry_run
from ..module_utils.module import LAYER_OPTIONS, DiscreetModule, running


def main() -> None:
    options = {
        "layers": {"type": "dict", "required": True},
        "endpoints": {"type": "list", "elements": "str", "default": []},
        "configs": {"type": "dict", "default": {}},
        **{name: LAYER_OPTIONS[name] for name in ("proxy", "no_proxy", "vault_repository", "disturb")},
        "epel_repository": {"type": "str", "default": catalog.EPEL},
    }
    module = DiscreetModule(options, supports_check_mode=True)
    with running(module) as host:
        module.exit_json(changed=False, **dry_run.of_layers(host, module.params))


if __name__ == "__main__":
    main()
