"""Takes the registries' and the proxy's logins off a host that leaves its cluster."""

from __future__ import annotations

import re
from functools import partial

from . import containerd_service, logins, registries, units
from .host import Host
from .steps import Step

UNITS = ("containerd", "docker", "rke2-agent")
# Ours in hosts.toml, and a proxy's in a unit.
_OUR_LINES = re.compile(r'(?m)^[ \t]*Authorization = .* # gpufleet\.cluster\n|^Environment="\w*PROXY=.*@.*\n')


def plan_removal(host: Host, containerd_config: str) -> list[Step]:
    """No backup is made, which would only keep them. A runtime that is running forgets them when it restarts."""
    ours = logins.recorded(host)
    configs = [*containerd_service.read_files(host, containerd_config), *map(units.drop_in, UNITS)]
    changes = {path: partial(_without_logins, ours) for path in configs}
    for path in [*configs, *registries.LOGIN_FILES]:
        changes.update(dict.fromkeys(logins.backups(host, path), partial(_without_logins, ours)))
    if ours:
        changes.update({path: partial(registries.with_logins, path, {}, ours) for path in registries.LOGIN_FILES})
    edits = {}
    for path, change in changes.items():
        before = host.read(path)
        if before and change(before) != before:
            edits[path] = change(before)
    doomed = [path for unit in UNITS for path in host.glob(f"{units.environment_file(unit)}*")] + host.glob(
        logins.RECORD
    )

    def apply() -> None:
        # The step before this one may have removed some.
        for path in filter(host.exists, edits):
            host.write(path, edits[path])
        if any(units.drop_in(unit) in edits for unit in UNITS):
            host.run("systemctl", "daemon-reload")
        for path in doomed:
            host.remove(path)

    return [Step("remove our logins to registries and the proxy", apply)] if edits or doomed else []


def _without_logins(ours: list[str], text: str) -> str:
    return logins.blanked(_OUR_LINES.sub("", text), ours)
