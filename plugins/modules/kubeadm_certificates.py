#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_certificates
short_description: Upload the CAs
description:
  - The host's half of M(gpufleet.cluster.kubeadm_sponsor). Its result is not redacted.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  config:
    description: The ClusterConfiguration, as JSON.
    type: str
    required: true
  node_address:
    description: This control plane's address.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Upload the CAs
  gpufleet.cluster.kubeadm_certificates:
    config: "{{ configuration }}"
    node_address: 192.0.2.11
"""

from ..module_utils import control_plane
from ..module_utils.module import DiscreetModule, running


def main() -> None:
    module = DiscreetModule({name: {"type": "str", "required": True} for name in ("config", "node_address")})
    with running(module) as host:
        found = control_plane.sponsor(host, module.params["config"], module.params["node_address"])
        module.exit_json(changed=True, sponsorship=found)


if __name__ == "__main__":
    main()
