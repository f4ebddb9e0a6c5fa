"""The host's half of editing a config: hand the files to the controller, and put its edits in place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from . import containerd_service, docker_service, files, services
from .files import Edit, FollowUp
from .host import Host
from .steps import Disturbs, Plan
from .survey import installed_version


def _follow_ups(host: Host, path: str, service: str | None) -> list[FollowUp]:
    """The restart, and then anything gentler."""
    if service == "docker":
        return [docker_service.restart(host), docker_service.reload(host, path)]
    return [containerd_service.restart(host)] if service == "containerd" else []


def read(host: Host, path: str, service: str | None) -> dict[str, Any]:
    """`version` is that of whatever decides the file's content: the daemon, or for the toolkit the driver."""
    text = host.read(path)
    texts = {} if text is None else {path: text}
    subject = "nvidia_driver" if service == "nvidia_container_toolkit" else service
    return {
        "texts": containerd_service.read_files(host, path) if service == "containerd" else texts,
        "version": installed_version(host, subject) if subject else None,
        "flags": docker_service.flags(host) if service == "docker" else [],
        "owes_restart": any(host.exists(then.note) for then in _follow_ups(host, path, service)),
    }


def disturbs(path: str, service: str | None, *, reload_suffices: bool) -> bool:
    """containerd reads hosts.toml at every pull. A cluster's device plugin may depend on the toolkit's old settings."""
    return bool(service) and not reload_suffices and not path.endswith("/hosts.toml")


def plan(host: Host, path: str, edits: Sequence[Edit], service: str | None, *, reload_suffices: bool) -> Plan:
    """Without a service, the files are only written."""
    follow_ups = _follow_ups(host, path, service)
    plain = [edit for edit in edits if not follow_ups or not disturbs(edit.path, service, reload_suffices=False)]
    steps = [files.replace(host, edit) for edit in plain]
    if service == "nvidia_container_toolkit":
        steps = [replace(step, disturbs=Disturbs.RESTART) for step in steps]
    if follow_ups:
        then = follow_ups[-1] if reload_suffices and services.is_active(host, str(service)) else follow_ups[0]
        validate = partial((docker_service if service == "docker" else containerd_service).validate, host)
        guarded = [files.replace(host, edit, validate, then) for edit in edits if edit not in plain]
        owed = [step for one in follow_ups if not (guarded and one is then) for step in files.follow_up(host, one, [])]
        steps += guarded + owed
    return Plan(steps)
