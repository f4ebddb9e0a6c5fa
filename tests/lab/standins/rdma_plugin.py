"""The shared RDMA plugin's matching: exact, OR within a selector, AND across them, and zero shares for no match."""

import json
import os
import re
import sys
from pathlib import Path

from device_plugin import device_spec, field, offer, serve


def describe(device):
    netdev = next(iter(sorted(device.glob("net/*"))), None)
    return {
        "vendors": (device / "vendor").read_text()[2:6],
        "deviceIDs": (device / "device").read_text()[2:6],
        "drivers": (device / "driver").resolve().name,
        "ifNames": netdev and netdev.name,
        "linkTypes": netdev and {"32\n": "infiniband", "1\n": "ether"}[(netdev / "type").read_text()],
    }


def nodes(device):
    """A device's nodes, or none unless it has all three kinds."""
    numbers = [path.name[6:] for path in device.glob("infiniband_verbs/uverbs*")]
    paths = [f"/dev/infiniband/{kind}{number}" for number in numbers for kind in ("uverbs", "umad")]
    paths.append("/dev/infiniband/rdma_cm")
    return paths if numbers and all(map(os.path.exists, paths)) else []


for pool in json.loads(os.environ["CONFIG"])["configList"]:
    if not re.fullmatch(r"\w+", pool["resourceName"]):
        sys.exit(f"error: resource name {pool['resourceName']} contains invalid characters")
    selectors = pool.get("selectors") or {"ifNames": pool["devices"]}
    paths = {
        path
        for device in Path("/sys/bus/pci/devices").iterdir()
        if all(value in selectors[key] for key, value in describe(device).items() if selectors.get(key))
        for path in nodes(device)
    }
    # The stand-in benchmarks learn there what the fabric is like.
    response = b"".join(map(device_spec, sorted(paths))) + field(2, field(1, "/lab") + field(2, "/etc/lab"))
    shares = [str(number) for number in range(pool["rdmaHcaMax"] if paths else 0)]
    offer(f"{pool.get('resourcePrefix', 'rdma')}/{pool['resourceName']}", shares, lambda _ids, all_=response: all_)
serve()
