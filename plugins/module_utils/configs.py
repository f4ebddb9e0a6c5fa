"""The host's half of editing a TOML config: hand the files to the controller, and put its edits in place."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from . import containerd_service, files
from .files import Edit
from .host import Host
from .steps import Plan
from .survey import installed_version


def read(host: Host, path: str, service: str | None) -> dict[str, Any]:
    if service == "containerd":
        return {
            "texts": containerd_service.read_files(host, path),
            "version": installed_version(host, service),
            "owes_restart": containerd_service.owes_restart(host),
        }
    text = host.read(path)
    return {"texts": {} if text is None else {path: text}, "version": None, "owes_restart": False}


def plan(host: Host, edits: Sequence[Edit], service: str | None) -> Plan:
    """Without a service, the files are only written."""
    if not service:
        return Plan([files.replace(host, edit) for edit in edits])
    restart = containerd_service.restart(host)
    # containerd reads hosts.toml at every pull.
    steps = [files.replace(host, edit) for edit in edits if edit.path.endswith("/hosts.toml")]
    restarting = [
        files.replace(host, edit, partial(containerd_service.validate, host), restart)
        for edit in edits
        if not edit.path.endswith("/hosts.toml")
    ]
    return Plan(steps + (restarting or files.follow_up(host, restart, [])))
