"""All that a diagnosis needs of a host. Nothing here changes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from .. import survey
from ..host import Host
from . import drivers, pcie, runtime

SMI_SECONDS = 20


def everything(host: Host, management_addresses: Sequence[str], hca_roles: Mapping[str, str]) -> dict[str, Any]:
    found = survey.take(host, management_addresses, hca_roles, live=True, smi_seconds=SMI_SECONDS)
    return {
        "survey": asdict(found),
        "product": host.peek("/sys/class/dmi/id/product_name"),
        "virtual": host.execute(["systemd-detect-virt", "--vm", "--quiet"], 10)[0] == 0,
        "modules": drivers.modules(host),
        "pcie": pcie.read(host, found),
        "gpu": drivers.gpu(host, found),
        "rdma": drivers.rdma(host, found),
        "runtime": runtime.runtime(host, found),
        "kubelet": runtime.kubelet(host, found),
        "kubeconfig": runtime.admin_kubeconfig(host),
    }
