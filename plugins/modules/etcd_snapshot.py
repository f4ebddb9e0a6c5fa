#!/usr/bin/python
# Copyright: the gpufleet.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_snapshot
short_description: Save a snapshot of etcd
description:
  - Runs on a kubeadm control plane, and writes to C(/var/lib/gpufleet/snapshots).
  - The playbooks' own step; its options may change.
author: The gpufleet.cluster maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Save a snapshot of etcd
  gpufleet.cluster.etcd_snapshot:
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import etcd
from ..module_utils.module import run_plan


def main() -> None:
    run_plan(AnsibleModule({}, supports_check_mode=True), etcd.plan_snapshot)


if __name__ == "__main__":
    main()
