"""All that a diagnosis needs of a host. Nothing here changes it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from .. import redact, survey
from ..host import Host
from . import drivers, pcie, runtime

SMI_SECONDS = 20


def _package_sources(host: Host) -> list[str]:
    """The host's own."""
    paths = ["/etc/apt/sources.list", *host.glob("/etc/apt/sources.list.d/*"), *host.glob("/etc/yum.repos.d/*.repo")]
    texts = [host.peek(path) for path in paths if "gpufleet" not in path]
    found = {url for text in texts for url in re.findall(r"(?m)^\s*(?:deb |URIs:|baseurl).*?(https?://\S+)", text)}
    return sorted(map(redact.urls, found))


def everything(host: Host, management_addresses: Sequence[str], hca_roles: Mapping[str, str]) -> dict[str, Any]:
    found = survey.take(host, management_addresses, hca_roles, live=True, smi_seconds=SMI_SECONDS)
    return {
        "survey": asdict(found),
        "product": host.peek("/sys/class/dmi/id/product_name"),
        "virtual": host.execute(["systemd-detect-virt", "--vm", "--quiet"], 10)[0] == 0,
        "package_sources": _package_sources(host),
        "modules": drivers.modules(host),
        "pcie": pcie.read(host, found),
        "gpu": drivers.gpu(host, found),
        "rdma": drivers.rdma(host, found),
        "runtime": runtime.runtime(host, found),
        "kubelet": runtime.kubelet(host, found),
        "kubeconfig": runtime.admin_kubeconfig(host),
    }
