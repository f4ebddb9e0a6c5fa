"""Module loading for a host that has no kernel of its own: `modprobe` and `modinfo`, and the devices they bring."""

import json
import os
import stat
import sys
from pathlib import Path

import sysfs

PROFILE = Path("/etc/lab/hardware.json")
SYS = Path("/run/lab/sys")
BUILT = Path("/usr/lib/lab/modules")
IN_TREE = "overlay br_netfilter nouveau mlx5_core mlx5_ib ib_core ib_uverbs ib_umad rdma_ucm ib_ipoib".split()


def profile():
    return json.loads(PROFILE.read_text())


def loaded():
    return {path.parent.name: path.read_text().strip() for path in SYS.glob("module/*/version")}


def on_disk(name):
    if (BUILT / name).exists():
        return (BUILT / name).read_text().strip()
    return "in-tree" if name in IN_TREE else None


def _lines(folder):
    files = sorted(Path(folder).glob("*.conf"))
    return [line.strip() for file in files for line in file.read_text().splitlines() if line[:1] not in ("", "#")]


def load(names):
    hardware, modules, failures = profile(), loaded(), []
    for name in (name.replace("-", "_") for name in names):
        if not on_disk(name):
            failures.append(f"modprobe: FATAL: Module {name} not found in directory /lib/modules/{os.uname().release}")
        elif name.startswith("nvidia") and ("nouveau" in modules or not sysfs.gpus(hardware)):
            failures.append(f"modprobe: ERROR: could not insert '{name}': No such device")
        else:
            modules.setdefault(name, on_disk(name))
    sysfs.render(hardware, modules, SYS)
    _make_devices(hardware, modules)
    return "\n".join(failures) or None


def _make_devices(hardware, modules):
    names = []
    if "nvidia" in modules:
        names += ["nvidiactl", *(f"nvidia{number}" for number in range(len(sysfs.gpus(hardware))))]
    for module, prefix in {"ib_uverbs": "uverbs", "ib_umad": "umad"}.items():
        if module in modules:
            names += [f"infiniband/{prefix}{number}" for number in range(len(sysfs.rdma_devices(hardware)))]
    if "rdma_ucm" in modules:
        names.append("infiniband/rdma_cm")
    for path in (Path("/dev", name) for name in names):
        path.parent.mkdir(exist_ok=True)
        if not path.exists():
            # The numbers of /dev/null: a machine with real GPUs must never lend them to the lab.
            os.mknod(path, stat.S_IFCHR | 0o666, os.makedev(1, 3))


def modprobe(arguments):
    if arguments != ["--boot"]:
        return load([word for word in arguments if not word.startswith("-")])
    hardware, found = profile(), []
    if sysfs.rdma_devices(hardware):
        found += ["mlx5_core", "ib_core", "mlx5_ib"]
    if sysfs.gpus(hardware) and "blacklist nouveau" not in _lines("/boot/initramfs"):
        found.append("nouveau")
    return load(found + _lines("/etc/modules-load.d"))


def modinfo(arguments):
    version = on_disk(arguments[-1].replace("-", "_"))
    if not version:
        return f"modinfo: ERROR: Module {arguments[-1]} not found."
    print("" if version == "in-tree" and "version" in arguments else version)
    return None


if __name__ == "__main__":
    sys.exit({"modprobe": modprobe, "modinfo": modinfo}[sys.argv[1]](sys.argv[2:]))
