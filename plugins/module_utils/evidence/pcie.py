"""The links and the access control of the PCIe devices between GPUs and their HCAs."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from ..host import Host
from ..survey import Survey

FIRST_EXTENDED, ACS_CAPABILITY, REDIRECTS = 0x100, 0x000D, 0b1100


def redirects(config: bytes) -> bool:
    """Whether a bridge's ACS sends peer traffic up to the CPU. `config` is its configuration space."""
    place, seen = FIRST_EXTENDED, set()
    while FIRST_EXTENDED <= place <= len(config) - 8 and place not in seen:
        seen.add(place)
        header = int.from_bytes(config[place : place + 4], "little")
        if header & 0xFFFF == ACS_CAPABILITY:
            return bool(config[place + 6] & REDIRECTS)
        place = header >> 20 & 0xFFC
    return False


def read(host: Host, survey: Survey) -> dict[str, dict[str, Any]]:
    """By address. A number is 0 where the device does not tell."""
    found: dict[str, dict[str, Any]] = {}
    for device in [*survey.gpus, *survey.hcas]:
        if device.pci_address:
            end = host.path(f"/sys/bus/pci/devices/{device.pci_address}").resolve()
            for address, place in zip(reversed([*device.pci_path, str(device.pci_address)]), [end, *end.parents]):
                if address not in found:
                    found[address] = _device(Host(str(place)), is_bridge=address != device.pci_address)
    return found


def _device(folder: Host, *, is_bridge: bool) -> dict[str, Any]:
    found: dict[str, Any] = {"redirects": False}
    for name in ("current_link_width", "max_link_width", "current_link_speed", "max_link_speed"):
        found[name] = float(next(iter(re.findall(r"^\d+(?:\.\d+)?", folder.peek(name))), 0))
    with suppress(OSError):
        found["redirects"] = is_bridge and redirects(folder.path("config").read_bytes())
    return found
