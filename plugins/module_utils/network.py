"""A host's addresses, and the interfaces that keep it reachable."""

from __future__ import annotations

import errno
import os
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass

from .host import Host

INFINIBAND_TYPE = "32"


@dataclass
class Link:
    is_infiniband: bool
    mtu: int


def default_interface(host: Host) -> str | None:
    rows = [line.split() for line in host.peek("/proc/net/route").splitlines()[1:]]
    defaults = [row for row in rows if row[1] == row[7] == "00000000"]
    return min(defaults, key=lambda row: int(row[6]))[0] if defaults else None


def addresses(host: Host) -> dict[str, str]:
    """IPv4 addresses and their interfaces, primary addresses first."""
    return {address: link for link, address, _length in listed_addresses(host)}


def listed_addresses(host: Host) -> list[tuple[str, str, str]]:
    """Each with its interface before it, and its prefix length after it."""
    listing = host.ask("ip", "-oneline", "-4", "address", "show", "scope", "global")
    return re.findall(r"(?m)^\d+: (\S+)\s+inet ([\d.]+)/?(\d*)", listing)


def link(host: Host, name: str) -> Link:
    kinds = [host.peek(f"/sys/class/net/{lower}/type") for lower in underlying(host, [name])]
    return Link(INFINIBAND_TYPE in kinds, int(host.peek(f"/sys/class/net/{name}/mtu") or 0))


def is_taken(address: str) -> bool:
    with socket.socket() as probe:
        probe.settimeout(2)
        return probe.connect_ex((address, 22)) in (0, errno.ECONNREFUSED)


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
