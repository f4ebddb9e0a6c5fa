"""A host's addresses, and the interfaces that keep it reachable."""

from __future__ import annotations

import os
import re
import socket
from collections.abc import Iterable

from .host import Host


def default_interface(host: Host) -> str | None:
    rows = [line.split() for line in host.peek("/proc/net/route").splitlines()[1:]]
    defaults = [row for row in rows if row[1] == row[7] == "00000000"]
    return min(defaults, key=lambda row: int(row[6]))[0] if defaults else None


def addresses(host: Host) -> dict[str, str]:
    """IPv4 addresses and their interfaces, primary addresses first."""
    listing = host.ask("ip", "-oneline", "-4", "address", "show", "scope", "global")
    return {address: link for link, address in re.findall(r"(?m)^\d+: (\S+)\s+inet ([\d.]+)", listing)}


def why_unreachable(name: str, port: int) -> str | None:
    try:
        socket.create_connection((name, port), timeout=10).close()
    except OSError as error:
        return error.strerror or str(error)
    return None


def underlying(host: Host, interfaces: Iterable[str]) -> set[str]:
    """The interfaces, and everything below them through VLANs, bridges and bonds."""
    found, waiting = set(), list(interfaces)
    while waiting:
        name = waiting.pop()
        if name not in found:
            found.add(name)
            waiting += [os.path.basename(link)[len("lower_") :] for link in host.glob(f"/sys/class/net/{name}/lower_*")]
    return found
