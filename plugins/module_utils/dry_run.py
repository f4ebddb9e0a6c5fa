"""All of a host's layers, planned and not applied: the same code as the roles run, so preflight cannot disagree."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import configs, redact
from .errors import Refusal
from .host import Host
from .layers.kubeadm_host import KubeadmHost
from .layers.nvidia_driver import NvidiaDriver
from .layers.ofed import Ofed
from .layers.runtimes import Containerd
from .layers.toolkit import Toolkit
from .module import build
from .steps import Disturbs, converge, tolerance

LAYERS = (Ofed, NvidiaDriver, Toolkit, Containerd, KubeadmHost)


def of_layers(host: Host, request: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {key: [] for key in ("problems", "cautions", "steps", "pending", "reboot")}
    found.update(versions={}, configs={})
    for layer in (layer for layer in LAYERS if layer.role in request["layers"]):
        try:
            plan = build(layer, {**request, **request["layers"][layer.role]}).plan(host)
            result = converge(host, plan, disturb=request["disturb"], check_mode=True)
            for key in ("steps", "pending", "reboot"):
                found[key] += result[key]
            found["cautions"] += plan.cautions
            if plan.version:
                found["versions"][layer.role] = plan.version
            if layer.role in request["configs"]:
                found["configs"][layer.role] = configs.read(host, request["configs"][layer.role], layer.role)
        except Refusal as refusal:
            found["problems"].append(redact.urls(str(refusal)))
    limit, found["held_back_because"] = tolerance(host, request["disturb"])
    return {**found, "may_restart": limit >= Disturbs.RESTART}
