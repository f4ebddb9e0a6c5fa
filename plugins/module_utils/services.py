"""systemd units."""

from __future__ import annotations

from .host import Host
from .steps import Step


def state(host: Host, unit: str) -> dict[str, str]:
    output = host.ask("systemctl", "show", "--property=LoadState,ActiveState,UnitFileState", unit)
    return dict(line.split("=", 1) for line in output.splitlines() if "=" in line)


def is_installed(host: Host, unit: str) -> bool:
    return state(host, unit).get("LoadState") == "loaded"


def is_active(host: Host, unit: str) -> bool:
    return state(host, unit).get("ActiveState") == "active"


def enable(host: Host, unit: str, *, start: bool, wait: bool = True) -> list[Step]:
    now, steps = state(host, unit), []
    if now.get("UnitFileState", "") in ("", "disabled"):
        # Enabling reloads systemd by default, which takes the GPUs from running containers.
        steps.append(Step(f"enable {unit}", lambda: host.run("systemctl", "enable", "--no-reload", unit)))
    if start and now.get("ActiveState") != "active":
        steps.append(Step(f"start {unit}", lambda: host.run("systemctl", "start", *["--no-block"] * (not wait), unit)))
    return steps


def journal(host: Host, unit: str) -> str:
    return host.ask("journalctl", "--unit", unit, "--lines=200", "--no-pager", "--output=cat")
