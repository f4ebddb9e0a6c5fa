"""The state of the GPU driver, the toolkit and the RDMA stack, beyond what a survey has."""

from __future__ import annotations

import os
import re
from typing import Any

from .. import device_links, dkms, kernel
from ..errors import tail
from ..host import Host
from ..layers import ofed, toolkit
from ..survey import Survey

OPERATOR_TOOLKIT = "/usr/local/nvidia/toolkit"
TOOLKIT_CONFIGS = (
    f"{OPERATOR_TOOLKIT}/.config/nvidia-container-runtime/config.toml",
    "/etc/nvidia-container-runtime/config.toml",
)
MODULES = ("nvidia", "nouveau", "nvidia_peermem", "nv_peer_mem", *ofed.MODULES)


def gpu(host: Host, survey: Survey) -> dict[str, Any]:
    if not survey.gpus:
        return {}
    config = next(filter(None, map(host.peek, TOOLKIT_CONFIGS)), "")
    following = dkms.kernels(host)[1:]
    return {
        "flavour": kernel.nvidia_flavour(host),
        "secure_boot": dkms.is_secure_boot(host),
        "unbuilt_kernels": [
            one
            for one in following
            if kernel.on_disk(host, "nvidia") and not kernel.on_disk(host, "nvidia", kernel=one)
        ],
        "peermem_built": "ib_" in kernel.on_disk(host, "nvidia_peermem", "depends"),
        "fabric_manager": next(iter(re.findall(r"\d+\.[\d.]+", host.ask("nv-fabricmanager", "--version"))), None),
        "has_toolkit": host.has_program("nvidia-container-runtime") or host.exists(OPERATOR_TOOLKIT),
        "obeys_variable": not re.search(
            r"(?m)^\s*accept-nvidia-visible-devices-envvar-when-unprivileged *= *false", config
        ),
        "has_device_links": not device_links.missing(host),
        "stale_specs": toolkit.stale_specs(host),
        "apt_error": tail(
            "\n".join(re.findall(r"(?m)^E: Conflicting.*", host.execute(["apt-get", "indextargets"], 30)[2])), 1
        ),
    }


def _count(host: Host, counter: str) -> int:
    text = host.peek(f"/sys/class/infiniband/{counter}")
    return int(text) if text.isdigit() else 0


def rdma(host: Host, survey: Survey) -> dict[str, Any]:
    if not survey.hcas:
        return {}
    rails = [hca for hca in survey.compute_hcas if hca.name]
    following = dkms.kernels(host)[1:]
    is_vendors = bool(following) and ofed.has_vendor_modules(host, host.kernel)
    return {
        "devices": [os.path.basename(path) for path in host.glob("/dev/infiniband/*")],
        "exclusive": "netns exclusive" in host.ask("rdma", "system", "show"),
        "unbuilt_kernels": [one for one in following if is_vendors and not ofed.has_vendor_modules(host, one)],
        "link_downs": {hca.name: _count(host, f"{hca.name}/ports/1/counters/link_downed") for hca in rails},
        "guids": {hca.name: host.peek(f"/sys/class/infiniband/{hca.name}/node_guid") for hca in rails},
        "answers_any_arp": all(
            host.peek(f"/proc/sys/net/ipv4/conf/{name}/arp_ignore") in ("", "0")
            for name in ("all", *(netdev for hca in rails for netdev in hca.netdevs))
        ),
    }


def modules(host: Host) -> list[str]:
    return [name for name in MODULES if kernel.is_loaded(host, name)]
