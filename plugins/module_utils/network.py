"""A host's addresses, and the interfaces that keep it reachable."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable

from .host import Host


def default_interface(host: Host) -> str | None:
    rows = [line.split() for line in host.peek("/proc/net/route").splitlines()[1:]]
    defaults = [row for row in rows if row[1] == row[7] == "00000000"]
    return min(defaults, key=lambda row: int(row[6]))[0] if defaults else None


def addresses(host: Host) -> dict[str, str]:
    """IPv4 addresses and their interfaces, primary addresses first."""
    links = json.loads(host.ask("ip", "-json", "-4", "address", "show", "scope", "global") or "[]")
    return {entry["local"]: link["ifname"] for link in links for entry in link.get("addr_info", []) if entry}


def underlying(host: Host, interfaces: Iterable[str]) -> set[str]:
    """The interfaces, and everything below them through VLANs, bridges and bonds."""
    found, waiting = set(), list(interfaces)
    while waiting:
        name = waiting.pop()
        if name not in found:
            found.add(name)
            waiting += [os.path.basename(link)[len("lower_") :] for link in host.glob(f"/sys/class/net/{name}/lower_*")]
    return found
