"""systemd units."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

from . import redact
from .errors import Refusal
from .files import FollowUp
from .host import Host, wait_until
from .steps import Disturbs, Step

HEALTH_SECONDS = 30


def state(host: Host, unit: str) -> dict[str, str]:
    output = host.ask("systemctl", "show", "--property=LoadState,ActiveState,UnitFileState", unit)
    return dict(line.split("=", 1) for line in output.splitlines() if "=" in line)


def is_installed(host: Host, unit: str) -> bool:
    return state(host, unit).get("LoadState") == "loaded"


def is_active(host: Host, unit: str) -> bool:
    return state(host, unit).get("ActiveState") == "active"


def enable(host: Host, unit: str, *, start: bool, wait: bool = True) -> list[Step]:
    now, steps = state(host, unit), []
    if now.get("UnitFileState", "") in ("", "disabled", "masked"):
        # Enabling reloads systemd by default, which takes the GPUs from running containers.
        steps.append(Step(f"enable {unit}", lambda: host.run("systemctl", "enable", "--no-reload", unit)))
    if start and now.get("ActiveState") != "active":
        steps.append(
            Step(f"start {unit}", lambda: host.run("systemctl", "start", *([] if wait else ["--no-block"]), unit))
        )
    return steps


def mask(host: Host, units: Sequence[str]) -> list[Step]:
    """Works before a unit is installed, and so keeps its package from starting it."""
    loose = [unit for unit in units if not is_masked(host, unit)]
    command = ("systemctl", "mask", "--no-reload", *loose)
    return [Step(f"mask {', '.join(loose)}", lambda: host.run(*command))] if loose else []


def unmask(host: Host, units: Sequence[str]) -> list[Step]:
    masked = [unit for unit in units if is_masked(host, unit)]
    return (
        [Step(f"unmask {', '.join(masked)}", lambda: host.run("systemctl", "unmask", *masked), Disturbs.RESTART)]
        if masked
        else []
    )


def is_masked(host: Host, unit: str) -> bool:
    link = host.path(f"/etc/systemd/system/{unit}")
    return link.is_symlink() and os.readlink(link) == os.devnull


def restart(
    host: Host, unit: str, is_up: Callable[[], object], is_sound: Callable[[], bool], complaint: str
) -> FollowUp:
    """`complaint` matches the lines of the unit's journal that say what went wrong."""

    def run() -> None:
        host.run("systemctl", "daemon-reload")
        host.execute(["systemctl", "reset-failed", unit, f"{unit}.socket"])
        position = journal_position(host)
        status = host.execute(["systemctl", "restart", unit])[0]
        if status or not wait_until(is_up, HEALTH_SECONDS) or not is_sound():
            lines = journal(host, unit, position).splitlines()
            errors = list(dict.fromkeys(line for line in lines if re.search(complaint, line)))
            raise Refusal(f"{unit} did not come back healthy:\n" + redact.config("\n".join((errors or lines)[-3:])))

    return FollowUp(f"restart-{unit}", f"restart {unit}", run, Disturbs.RESTART)


def journal_position(host: Host) -> str:
    return host.ask("journalctl", "--lines=1", "--show-cursor", "--output=cat").rpartition("-- cursor: ")[2]


def journal(host: Host, unit: str, position: str) -> str:
    host.execute(["journalctl", "--sync"], timeout=10)
    return host.ask("journalctl", "--unit", unit, f"--after-cursor={position}", "--no-pager", "--output=cat")
