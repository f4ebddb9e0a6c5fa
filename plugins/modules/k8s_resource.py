#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: k8s_resource
short_description: Apply Kubernetes resources
description: Applies on the server with strict validation, so a misspelt field is refused and a field that
  is no longer given is removed. Runs on the controller.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.attributes]
options:
  kubeconfig:
    description: The kubeconfig on the controller. In check mode a missing file stands for a cluster that is
      yet to be made.
    type: path
    required: true
  definitions:
    description: The resources.
    type: list
    elements: dict
    required: true
  wait_for:
    description: A JMESPath expression that each resource must come to satisfy.
    type: str
  timeout:
    description: Seconds to wait.
    type: int
    default: 600
  pod_namespace:
    description: Where to look for the pods behind a time-out. By default the resource's namespace.
    type: str
"""

EXAMPLES = r"""
- name: Apply Kubernetes resources
  gpufleet.cluster.k8s_resource:
    kubeconfig: prod.kubeconfig
    definitions: ["{{ policy }}"]
    wait_for: status.state == 'ready'
    pod_namespace: network-operator
"""
