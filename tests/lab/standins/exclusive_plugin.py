"""The SR-IOV device plugin: offers whole HCAs, or so many virtual functions of each."""

import json
import os
from pathlib import Path

from device_plugin import offer, serve

present = {path.name for path in Path("/sys/bus/pci/devices").iterdir()}
for entry in json.loads(os.environ["CONFIG"])["resourceList"]:
    chosen = sorted(present & set(entry["selectors"]["pciAddresses"]))
    ids = [f"{address}-{number}" for address in chosen for number in range(entry.get("functions", 1))]
    if ids:
        offer(f"{entry.get('resourcePrefix', 'intel.com')}/{entry['resourceName']}", ids, lambda _ids: b"")
serve()
