"""The state of the container runtime and the kubelet. Configs come back whole, so they may hold secrets."""

from __future__ import annotations

import re
from typing import Any

from .. import containerd_service, docker_service, redact, services
from ..errors import Refusal
from ..host import Host
from ..occupancy import ADMIN_FILES
from ..survey import Survey

CONTAINERD, DOCKER = "/etc/containerd/config.toml", "/etc/docker/daemon.json"


def _last_error(host: Host, unit: str) -> str:
    log = host.ask("journalctl", "--unit", unit, "--lines=60", "--no-pager", "--output=cat")
    found = re.findall(
        r"(?m)^.*(?:^containerd: |level=fatal|command failed|unable to configure|failed to start).*", log
    )
    return redact.config(found[-1][-400:]) if found else ""


def _unit(host: Host, unit: str) -> dict[str, Any]:
    is_active = services.is_active(host, unit)
    limit = host.ask("systemctl", "show", "--property=LimitMEMLOCK", unit).partition("=")[2]
    return {
        "unit": unit,
        "active": is_active,
        "error": "" if is_active else _last_error(host, unit),
        "locked_memory": limit,
    }


def _kubelet_words(host: Host) -> list[str]:
    commands = (host.peek(path).split("\0") for path in host.glob("/proc/[0-9]*/cmdline"))
    return next((words for words in commands if words[0].rpartition("/")[2] == "kubelet"), [])


def runtime(host: Host, survey: Survey) -> dict[str, Any]:
    if survey.membership in ("rke2", "k3s"):
        folder = f"/var/lib/rancher/{survey.membership}/agent/etc/containerd"
        units = ["rke2-server", "rke2-agent", "k3s", "k3s-agent"]
        unit = next((one for one in units if services.is_active(host, one)), f"{survey.membership}-agent")
        frozen = [path for path in host.glob(f"{folder}/*.tmpl") if "{{" not in host.peek(path)]
        return {
            **_unit(host, unit),
            "kind": "containerd",
            "effective": host.peek(f"{folder}/config.toml"),
            "frozen_templates": frozen,
        }
    on_docker = survey.membership == "rke" or "dockerd" in host.peek("/var/lib/kubelet/kubeadm-flags.env")
    if on_docker or ("docker" in survey.versions and not survey.membership):
        found = {"text": host.peek(DOCKER), "flags": docker_service.flags(host)}
        return {**_unit(host, "docker"), "kind": "docker", **found}
    if "containerd" not in survey.versions or host.exists("/run/crio/crio.sock"):
        return {}
    try:
        texts = containerd_service.read_files(host, CONTAINERD)
    except Refusal:
        texts = {}
    _status, effective, _errors = host.execute(["containerd", "config", "dump"], 30)
    found = _unit(host, "containerd")
    cri = containerd_service.cri_states(host) if found["active"] else []
    return {**found, "kind": "containerd", "texts": texts, "effective": effective, "cri": cri}


def kubelet(host: Host, survey: Survey) -> dict[str, Any]:
    words = " ".join(_kubelet_words(host))
    config = host.peek(next(iter(re.findall(r"--config[= ](\S+)", words)), "/var/lib/kubelet/config.yaml"))
    drivers = re.findall(r"--cgroup-driver[= ](\w+)", words) + re.findall(r"""cgroupDriver"?: *["']?(\w+)""", config)
    return {
        "running": bool(words),
        "error": "" if words or not survey.membership else _last_error(host, "kubelet"),
        "cgroup_driver": next(iter(drivers), None),
    }


def admin_kubeconfig(host: Host) -> str:
    return next(filter(None, map(host.peek, ADMIN_FILES.values())), "")
