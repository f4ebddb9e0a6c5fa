"""The part of `nvidia-smi -q -x` that tells the driver's and the fabric's state."""

import sys
from pathlib import Path

import kernel
import sysfs

hardware, driver = kernel.profile(), kernel.loaded()["nvidia"]
if Path("/usr/lib/lab/nvml-version").read_text().strip() != driver:
    print("Failed to initialize NVML: Driver/library version mismatch")
    sys.exit(18)
state = status = "N/A"
if any(device["class"] == "068000" for device in hardware["devices"]):
    state, status = ("Completed", "Success") if Path("/run/nvidia-fabricmanager").exists() else ("In Progress", "N/A")
print(f"<nvidia_smi_log><driver_version>{driver}</driver_version>")
for gpu in (gpu for gpu in sysfs.gpus(hardware) if not gpu.get("lost")):
    mig = gpu.get("mig", "Disabled")
    print(
        f'<gpu id="0000{sysfs.address(gpu).upper()}"><product_name>{gpu["product"]}</product_name>'
        f"<mig_mode><current_mig>{mig}</current_mig><pending_mig>{mig}</pending_mig></mig_mode>"
        f"<fabric><state>{state}</state><status>{status}</status></fabric></gpu>"
    )
print("</nvidia_smi_log>")
