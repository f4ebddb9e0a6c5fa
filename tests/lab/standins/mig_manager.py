"""Applies the layout that its node's label names, from the file that it started with. It tries each name once."""

import json
import re
from pathlib import Path

import api
import kernel
import sysfs
import yaml

# Compute and memory slices, on the lab's 80 GB GPUs.
PROFILES = {
    "1g.10gb": (1, 1),
    "1g.20gb": (1, 2),
    "2g.20gb": (2, 2),
    "3g.40gb": (3, 4),
    "4g.40gb": (4, 4),
    "7g.80gb": (7, 8),
}
GPUS = sysfs.gpus(kernel.profile())
LAYOUTS = {"all-disabled": [{"devices": "all"}]}
LAYOUTS.update(
    {
        f"all-{name}": [{"devices": "all", "mig-devices": {name: min(7 // c, 8 // m)}}]
        for name, (c, m) in PROFILES.items()
    }
)
if api.SETTINGS:
    text = api.get(f"/api/v1/namespaces/{api.NAMESPACE}/configmaps/{api.SETTINGS}")["data"]["config.yaml"]
    LAYOUTS = yaml.safe_load(text)["mig-configs"]
tried = []


def layout(name):
    found = {}
    for index, gpu in enumerate(GPUS):
        me = f"0x{gpu['device'].upper()}10DE"
        fitting = [one for one in LAYOUTS[name] if me in one.get("device-filter", [me])]
        found[index] = next(one for one in fitting if one["devices"] == "all" or index in one["devices"]).get(
            "mig-devices", {}
        )
        used = [sum(PROFILES[profile][kind] * count for profile, count in found[index].items()) for kind in (0, 1)]
        if used[0] > 7 or used[1] > 8 or (found[index] and not re.search("[AH]100", gpu["product"])):
            raise LookupError(name)
    return found


def reconcile():
    node = api.get(f"/api/v1/nodes/{api.NODE}")
    name = node["metadata"]["labels"].get("nvidia.com/mig.config")
    if name and [name] != tried[-1:]:
        try:
            Path("/var/lib/lab-mig.json").write_text(json.dumps(layout(name)))
            state = "success"
        except (LookupError, StopIteration):
            state = "failed"
        api.label(node, {"nvidia.com/mig.config.state": state})
        tried.append(name)


api.control(reconcile, "/api/v1/nodes")
