"""What a host had before an upgrade, kept on the host so that any controller can go back to it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from . import configs, containerd_service, docker_service, files, kernel, survey, units
from .errors import Refusal
from .host import Host
from .layers.nvidia_driver import NvidiaDriver
from .layers.ofed import Ofed
from .layers.toolkit import Toolkit
from .module import build
from .steps import Plan, converge

PATH, FORMAT = "/var/lib/gpufleet/checkpoint.json", 1
LAYERS = (Ofed, NvidiaDriver, Toolkit)
RUNTIMES = {"containerd": containerd_service.restart, "docker": docker_service.restart}


def _read(host: Host) -> dict[str, Any]:
    stored = dict(json.loads(host.peek(PATH) or "{}"))
    if stored.get("format", FORMAT) != FORMAT:
        raise Refusal(f"{PATH} was written by a newer gpufleet.cluster. Upgrade the collection.")
    return stored


def _texts(host: Host, paths: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """By role and path."""
    found = {role: configs.read(host, path, role)["texts"] for role, path in paths.items()}
    for role in found.keys() & RUNTIMES:
        for own in (units.drop_in(role), units.environment_file(role)):
            found[role].update({own: text} if (text := host.read(own)) else {})
    return found


def save(host: Host, name: str, paths: Mapping[str, str]) -> bool:
    """One of the same name is from before an attempt that was cut short, and stays."""
    if _read(host).get("name") == name:
        return False
    content = {
        "format": FORMAT,
        "name": name,
        "versions": {layer.role: survey.installed_version(host, layer.role) for layer in LAYERS},
        "modules": kernel.nvidia_flavour(host),
        "files": _texts(host, paths),
    }
    host.write(PATH, json.dumps(content), 0o600)
    return True


def restore(host: Host, name: str, request: Mapping[str, Any]) -> list[str]:
    """Returns the reasons to reboot."""
    stored, reboot = _read(host), []
    if stored.get("name") != name:
        return []

    def run(plan: Plan) -> None:
        result = converge(host, plan, disturb=True, check_mode=False)
        if result["pending"]:
            raise Refusal(f"It cannot go back, because {result['held_back_because']}.")
        reboot.extend(result["reboot"])

    for layer in LAYERS:
        if layer.role in request["layers"] and stored["versions"][layer.role]:
            before = {"version": stored["versions"][layer.role], "modules": stored["modules"]}
            run(build(layer, {**request, **request["layers"][layer.role], **before}).plan(host))
    for role, now in _texts(host, request["configs"]).items():
        old = stored["files"].get(role, now)
        then = RUNTIMES[role](host) if role in RUNTIMES else None
        differing = [path for path in {*old, *now} if old.get(path) != now.get(path)]
        for path in differing:
            if then:
                host.write(then.note, "")
            host.back_up(path)
            if path in old:
                # A runtime's file may hold a login.
                host.write(path, old[path], 0o600 if then else 0o644)
            else:
                host.remove(path)
        run(Plan(files.follow_up(host, then, []) if then else []))
    return reboot
