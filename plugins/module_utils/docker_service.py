"""The running Docker daemon: its flags, and making it take a new daemon.json."""

from __future__ import annotations

import json
import re
import shlex

from . import redact, services
from .errors import Refusal, tail
from .files import FollowUp
from .host import Host, wait_until

LOG_SECONDS, RELOAD_SECONDS = 3, 10
RELOAD_ERROR = "Error re(?:load|configur)ing"


def flags(host: Host) -> list[str]:
    """The unit's command line. The running process adds what the unit takes from variables."""
    unit = host.ask("systemctl", "show", "--property=ExecStart,MainPID", "docker")
    words = [word for line in re.findall(r"argv\[\]=(.*?) ;", unit) for word in shlex.split(line)]
    for pid in re.findall(r"(?m)^MainPID=([1-9]\d*)", unit):
        words += host.peek(f"/proc/{pid}/cmdline").split("\0")
    return sorted({word.partition("=")[0] for word in words if word.startswith("-")})


def _info(host: Host) -> dict[str, object]:
    local = ("--host", "unix:///var/run/docker.sock")
    return dict(json.loads(host.ask("docker", *local, "info", "--format", "{{json .}}") or "{}"))


def restart(host: Host) -> FollowUp:
    complaint = r"failed to start daemon|unable to configure|level=(fatal|error)"
    return services.restart(host, "docker", lambda: services.is_active(host, "docker"), lambda: True, complaint)


def reload(host: Host, path: str) -> FollowUp:
    """A reload that fails still exits 0, so the daemon is asked what it now has."""

    def run() -> None:
        wanted = json.loads(host.read(path) or "{}")
        position = services.journal_position(host)
        host.run("systemctl", "reload", "docker")

        def log() -> str:
            return services.journal(host, "docker", position)

        def has_taken_it() -> bool:
            info = _info(host)
            runtimes = info.get("Runtimes")
            default = wanted.get("default-runtime", info.get("DefaultRuntime"))
            known = isinstance(runtimes, dict) and set(wanted.get("runtimes", {})) <= set(runtimes)
            return known and default == info.get("DefaultRuntime")

        # A daemon that logs only warnings says nothing of a success.
        wait_until(lambda: re.search(f"Reloaded configuration|{RELOAD_ERROR}", log()), LOG_SECONDS)
        complaints = re.findall(f"(?m)^.*{RELOAD_ERROR}.*", log())
        if complaints or not wait_until(has_taken_it, RELOAD_SECONDS):
            raise Refusal("docker did not take the new settings:\n" + redact.config("\n".join(complaints)))

    return FollowUp("reload-docker", "reload docker", run)


def validate(host: Host, path: str) -> None:
    status, _output, errors = host.execute(["dockerd", "--validate", "--config-file", path])
    # Docker has had the flag only since 23.0.
    if status and "unknown flag: --validate" not in errors:
        raise Refusal(f"docker rejects the edited config, so nothing was changed:\n{redact.config(tail(errors, 3))}")
