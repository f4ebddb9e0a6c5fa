#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_control_plane
short_description: Create a cluster, or tune its control plane
description: Runs C(kubeadm init) once, and finishes one that was cut short. Later it changes the flags,
  images and certificate names, and restores them if that fails. A host in another cluster is refused.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.registration
options:
  cluster_name:
    description: The cluster's name.
    type: str
    default: gpufleet
  control_plane_endpoint:
    description: The name and port by which nodes reach the API.
    type: str
    required: true
  pod_subnet:
    description: The pods' network.
    type: str
    default: 10.244.0.0/16
  service_subnet:
    description: The services' network.
    type: str
    default: 10.96.0.0/12
  cluster_config:
    description: Merged last over kubeadm's ClusterConfiguration.
    type: dict
    default: {}
  kubelet_config:
    description: Merged last over the KubeletConfiguration.
    type: dict
    default: {}
  kube_proxy_config:
    description: Merged last over the KubeProxyConfiguration.
    type: dict
    default: {}
  feature_gates:
    description: Feature gates, for every component.
    type: dict
    default: {}
  extra_args:
    description: Further flags without their dashes, under C(api_server), C(controller_manager), C(scheduler)
      or C(etcd).
    type: dict
    default: {}
  certificate_names:
    description: Further names and addresses for the API server's certificate.
    type: list
    elements: str
    default: []
  image_repository:
    description: Where Kubernetes' own images are, in place of C(registry.k8s.io).
    type: str
  disturb:
    description: Restarts the components of a control plane that is in service.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Create a cluster
  gpufleet.cluster.kubeadm_control_plane:
    node_name: cp-1
    node_address: 192.0.2.11
    control_plane_endpoint: api.example.com:6443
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

from ..module_utils.kubeadm import plan_init
from ..module_utils.kubeadm_config import ClusterSettings, Registration, Tuning
from ..module_utils.module import REGISTRATION_OPTIONS, DiscreetModule, build, run_plan


def main() -> None:
    options = {
        **REGISTRATION_OPTIONS,
        "cluster_name": {"type": "str", "default": "gpufleet"},
        "control_plane_endpoint": {"type": "str", "required": True},
        "pod_subnet": {"type": "str", "default": "10.244.0.0/16"},
        "service_subnet": {"type": "str", "default": "10.96.0.0/12"},
        "cluster_config": {"type": "dict", "default": {}},
        "kubelet_config": {"type": "dict", "default": {}},
        "kube_proxy_config": {"type": "dict", "default": {}},
        "feature_gates": {"type": "dict", "default": {}},
        "extra_args": {"type": "dict", "default": {}},
        "certificate_names": {"type": "list", "elements": "str", "default": []},
        "image_repository": {"type": "str"},
        "disturb": {"type": "bool", "default": False},
    }
    module = DiscreetModule(options, supports_check_mode=True)
    settings = build(Registration, module.params), build(ClusterSettings, module.params), build(Tuning, module.params)
    run_plan(module, lambda host: plan_init(host, *settings))


if __name__ == "__main__":
    main()
