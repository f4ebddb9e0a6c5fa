"""The NVIDIA runtime's edit of a container's spec, by the real rules: NVIDIA_VISIBLE_DEVICES is obeyed by default."""

import json
import sys
import tomllib
from pathlib import Path

spec_file = Path(sys.argv[sys.argv.index("--bundle") + 1], "config.json")
spec = json.loads(spec_file.read_text())
config = tomllib.loads(Path("/etc/nvidia-container-runtime/config.toml").read_text())
asked = dict(entry.split("=", 1) for entry in spec["process"]["env"]).get("NVIDIA_VISIBLE_DEVICES", "void")
privileged = "CAP_SYS_ADMIN" in spec["process"]["capabilities"].get("bounding", [])

if asked not in ("", "void") and (
    privileged or config.get("accept-nvidia-visible-devices-envvar-when-unprivileged", True)
):
    if not Path("/dev/nvidiactl").exists():
        sys.exit("nvidia-container-cli: initialization error: nvml error: driver not loaded")
    gpus = [str(path) for path in Path("/dev").glob("nvidia[0-9]*")]
    chosen = [gpu for gpu in gpus if asked == "all" or gpu.replace("/dev/nvidia", "GPU-") in asked.split(",")]
    devices = spec["linux"].setdefault("devices", [])
    for path in {"/dev/nvidiactl", *chosen} - {device["path"] for device in devices}:
        devices.append({"path": path, "type": "c", "major": 1, "minor": 3})
    tool = "/usr/bin/nvidia-smi"
    spec["mounts"].append({"source": tool, "destination": tool, "type": "bind", "options": ["bind", "ro"]})
    spec_file.write_text(json.dumps(spec))
