#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_host
short_description: Prepare a host for kubeadm
description: Sets up kernel modules and settings, turns swap off, and installs and holds kubelet, kubeadm and
  kubectl.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.layer
  - gpufleet.cluster.node
options:
  host_names:
    description: Names and their addresses, for C(/etc/hosts).
    type: dict
    default: {}
  feature_gates:
    description: Feature gates, for every component.
    type: dict
    default: {}
  kubelet_settings:
    description: Keys of this host's KubeletConfiguration, such as C(topologyManagerPolicy).
    type: dict
    default: {}
  ignore_preflight_errors:
    description: The names of kubeadm's own checks that only warn, like C(NumCPU).
    type: list
    elements: str
    default: []
  kubelet_args:
    description: Further flags of this host's kubelet, without their dashes.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Prepare a host for kubeadm
  gpufleet.cluster.kubeadm_host:
    repository: "https://pkgs.k8s.io/core:/stable:"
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
reboot:
  description: Why the host needs a reboot. The module never reboots.
  type: list
  returned: success
version:
  description: The version that the host has afterwards.
  type: str
  returned: success
"""

from ..module_utils.layers.base import run_layer
from ..module_utils.layers.kubeadm_host import KubeadmHost
from ..module_utils.module import LAYER_OPTIONS, NODE_OPTIONS, DiscreetModule


def main() -> None:
    options = {
        **LAYER_OPTIONS,
        **NODE_OPTIONS,
        **{name: {"type": "dict", "default": {}} for name in ("host_names", "feature_gates")},
        "ignore_preflight_errors": {"type": "list", "elements": "str", "default": []},
        **{name: {"type": "dict", "default": {}} for name in ("kubelet_settings", "kubelet_args")},
    }
    run_layer(DiscreetModule(options, supports_check_mode=True), KubeadmHost)


if __name__ == "__main__":
    main()
