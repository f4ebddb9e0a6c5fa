"""The host's half of editing a config: hand the files to the controller, and put its edits in place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from . import containerd_service, docker_service, files, logins, services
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
    if service == "containerd":
        texts = containerd_service.read_files(host, path)
    subject = "nvidia_driver" if service == "nvidia_container_toolkit" else service
    return {
        "texts": texts,
        "certificates": containerd_service.certificates(host, path, texts) if service == "containerd" else [],
        "our_passwords": logins.recorded(host),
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
        then = _follow_up_of_edits(host, str(service), follow_ups, reload_suffices=reload_suffices)
        validate = partial((docker_service if service == "docker" else containerd_service).validate, host)
        guarded = [edit for edit in edits if edit not in plain]
        if guarded:
            steps.append(files.replace_all(host, guarded, validate, then))
        steps += [
            step for one in follow_ups if not (guarded and one is then) for step in files.follow_up(host, one, [])
        ]
    return Plan(steps)


def _follow_up_of_edits(
    host: Host, service: str, follow_ups: Sequence[FollowUp], *, reload_suffices: bool
) -> FollowUp | None:
    """containerd has no reload: for it `reload_suffices` means that the edits change nothing that it has loaded."""
    if not (reload_suffices and services.is_active(host, service)):
        return follow_ups[0]
    return follow_ups[-1] if service == "docker" else None
