"""Labels its node by the PCI vendors on it."""

from pathlib import Path

import api

classes = ("0x0300", "0x0302", "0x02") if api.SETTINGS["nics"] else ("0x0300", "0x0302")
labels = {
    f"feature.node.kubernetes.io/pci-{(device / 'vendor').read_text()[2:6]}.present": "true"
    for device in Path("/sys/bus/pci/devices").iterdir()
    if (device / "class").read_text().startswith(classes)
}
api.control(lambda: api.patch(f"/api/v1/nodes/{api.NODE}", {"metadata": {"labels": labels}}) if labels else None)
