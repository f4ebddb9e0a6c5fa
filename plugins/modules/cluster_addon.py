#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_addon
short_description: Install a pod network, an operator or the device plugin
description:
  - Makes its privileged namespace, derives its values and installs its release as M(gpufleet.cluster.helm_release)
    does.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
options:
  kubeconfig:
    description: The kubeconfig on the controller. In check mode a missing file stands for a cluster that is
      yet to be made.
    type: path
    required: true
  name:
    description: The add-on.
    type: str
    choices: [flannel, calico, cilium, gpu_operator, network_operator, device_plugin]
    required: true
  repository:
    description: The chart repository's URL.
    type: str
    required: true
  version:
    description: The chart's version.
    type: raw
  values:
    description: Merged last over the derived values.
    type: dict
    default: {}
  pod_subnet:
    description: The pods' network.
    type: str
    default: 10.244.0.0/16
  owns_driver:
    description: Whether the operator installs the driver.
    type: bool
    default: false
  owns_toolkit:
    description: Whether the operator installs the toolkit.
    type: bool
    default: false
  driver_version:
    description: The full version of the operator's driver.
    type: str
  containerd_socket:
    description: containerd's socket, for the operator's toolkit, if it is not in its usual place.
    type: str
  list_strategy:
    description: How the device plugin names a pod's GPUs.
    type: str
    default: cdi-cri
  feature_discovery:
    description: Whether the device plugin brings it.
    type: bool
    default: false
  owns_nfd:
    description: Whether this operator runs Node Feature Discovery, of which a cluster has one.
    type: bool
    default: true
  tolerated_taints:
    description: Taint keys that the operator's Deployments tolerate.
    type: list
    elements: str
    default: []
  disturb:
    description: Applies changes that stop GPU pods too.
    type: bool
    default: false
  kubernetes_version:
    description: The version to render for while there is no cluster.
    type: str
  downloads:
    description: Where Helm is fetched from if the controller has none.
    type: str
    default: https://get.helm.sh
  driver_modules:
    description: The kernel modules of the operator's driver. The playbooks derive it.
    type: str
    choices: [auto, open, proprietary]
    default: auto
  peermem:
    description: Whose RDMA stack its C(nvidia-peermem) is built for. The playbooks derive it.
    type: str
    choices: [none, host, operator]
    default: none
  toolkit_version:
    description: The full version of the operator's toolkit. The playbooks derive it.
    type: str
  package_sources:
    description: By file name, the apt or dnf sources from which the operator's driver takes kernel headers.
    type: dict
    default: {}
  config_maps:
    description: The ConfigMaps of GPU sharing that exist. The playbooks derive it.
    type: list
    elements: str
    default: []
  sriov:
    description: Whether the SR-IOV operator runs. The playbooks derive it.
    type: bool
    default: false
  gated:
    description: Whether the operator's pods are replaced only when they are deleted.
    type: bool
    default: false
  timeout:
    description: Seconds for Helm, and for a new version to come up.
    type: int
    default: 600
  registries:
    description: Private registries, each with its C(name), and any of C(ca) as PEM text, C(username) and
      C(password).
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Install flannel or an operator
  gpufleet.cluster.cluster_addon:
    kubeconfig: prod.kubeconfig
    name: flannel
    repository: https://flannel-io.github.io/flannel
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
version:
  description: The chart's version.
  type: str
  returned: success
"""
