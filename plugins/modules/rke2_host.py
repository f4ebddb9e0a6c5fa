#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rke2_host
short_description: Install RKE2's agent
description:
  - It is configured, and not started.
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
extends_documentation_fragment: [gpufleet.cluster.node, gpufleet.cluster.registries]
options:
  release:
    description: The release, such as C(v1.34.3+rke2r1). The playbooks use the servers'.
    type: str
    default: ''
  downloads:
    description: Where the releases are, each in a folder of its name.
    type: str
    default: https://github.com/rancher/rke2/releases/download
  artifacts:
    description: A folder on the controller with the release's tarball, its checksums and any image archives,
      in place of the download.
    type: path
  nvidia_default_runtime:
    description: Makes C(nvidia) the default runtime. The playbooks derive it.
    type: bool
    default: false
  registry_mirrors:
    description: By registry, the URLs of its mirrors. Ignored if the host has a C(registries.yaml).
    type: dict
    default: {}
  settings:
    description: Further keys of the agent's config, such as C(profile).
    type: dict
    default: {}
  unlimited_locked_memory:
    description: Lets containers lock any amount of memory, as RDMA needs.
    type: bool
    default: false
  proxy:
    description: The HTTP proxy.
    type: str
  no_proxy:
    description: Names and networks that are reached without the proxy.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Install RKE2's agent
  gpufleet.cluster.rke2_host:
    release: v1.34.3+rke2r1
"""

from ..module_utils.layers.rke2_host import Rke2Host
from ..module_utils.module import LAYER_OPTIONS, NODE_OPTIONS, REGISTRY_OPTIONS, DiscreetModule, build, run_plan


def main() -> None:
    options = {
        **REGISTRY_OPTIONS,
        **NODE_OPTIONS,
        **{name: LAYER_OPTIONS[name] for name in ("proxy", "no_proxy")},
        "release": {"type": "str", "default": ""},
        "downloads": {"type": "str", "default": "https://github.com/rancher/rke2/releases/download"},
        "artifacts": {"type": "path"},
        "nvidia_default_runtime": {"type": "bool", "default": False},
        "registry_mirrors": {"type": "dict", "default": {}},
        "settings": {"type": "dict", "default": {}},
        "unlimited_locked_memory": {"type": "bool", "default": False},
    }
    module = DiscreetModule(options, supports_check_mode=True)
    run_plan(module, build(Rke2Host, module.params).plan)


if __name__ == "__main__":
    main()
