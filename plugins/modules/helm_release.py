#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: helm_release
short_description: Install or upgrade a Helm release
description: Works with Helm 3 and 4, on the controller. It upgrades CRDs first, restores deleted objects,
  recovers a release that a killed run left pending, and renders the chart in check mode.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.attributes]
options:
  kubeconfig:
    description: The kubeconfig on the controller. In check mode a missing file stands for a cluster that is
      yet to be made.
    type: path
    required: true
  name:
    description: The release's name.
    type: str
    required: true
  namespace:
    description: Its namespace, which is made if need be.
    type: str
    required: true
  chart:
    description: A name in O(repository), an C(oci://) reference, or a path.
    type: str
    required: true
  repository:
    description: The chart repository's URL.
    type: str
  version:
    description: The chart's version. Without one the installed version stays.
    type: raw
  values:
    description: Values, merged over O(values_files).
    type: dict
    default: {}
  values_files:
    description: Files of values on the controller, each of up to 256 KiB.
    type: list
    elements: path
    default: []
  disturbing:
    description: Dotted paths of values whose change is left pending unless O(disturb) is set. C(version) stands
      for the chart version.
    type: list
    elements: str
    default: []
  disturb:
    description: Applies those changes too.
    type: bool
    default: false
  timeout:
    description: Seconds for the chart's hooks.
    type: int
    default: 600
  downloads:
    description: Where Helm is fetched from if the controller has none.
    type: str
    default: https://get.helm.sh
  registries:
    description: Private registries, each with its C(name), and any of C(ca) as PEM text, C(username) and
      C(password).
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Install or upgrade a Helm release
  gpufleet.cluster.helm_release:
    kubeconfig: prod.kubeconfig
    name: flannel
    namespace: kube-flannel
    chart: flannel
    repository: https://flannel-io.github.io/flannel
    version: "0.28.9"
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
