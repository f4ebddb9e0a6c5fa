"""Debian 13 with its own kernel, and a repository with its real headers, DKMS and NVIDIA packages."""

from pathlib import Path

from ..layout import run
from . import packages, programs, rootfs
from .cache import cached

SYSTEM_PACKAGES = {"qemu-system-x86_64": "qemu-system-x86", "debugfs": "e2fsprogs"}
INSTALLED = (
    "linux-image-amd64 initramfs-tools zstd systemd systemd-sysv dbus udev kmod iproute2 openssh-server sudo python3"
)
DRIVER = "linux-headers-amd64 dkms nvidia-smi libcuda1 nvidia-persistenced"
OFFERED = [
    f"{DRIVER} nvidia-kernel-dkms",
    f"{DRIVER} nvidia-open-kernel-dkms",
    "rdma-core ibverbs-providers ibverbs-utils infiniband-diags perftest",
]
# An initramfs with every driver takes minutes to make under emulation.
SMALL_INITRAMFS = (
    'mkdir -p "$1/etc/initramfs-tools/conf.d"; echo MODULES=list >"$1/etc/initramfs-tools/conf.d/lab"; '
    'printf "virtio_pci\\nvirtio_blk\\next4\\n" >"$1/etc/initramfs-tools/modules"'
)


def build():
    programs.install_system_packages(SYSTEM_PACKAGES)
    return cached("kernel", [Path(__file__), Path(rootfs.__file__)], _make)


def _make(folder):
    options = ["--components=main,contrib,non-free,non-free-firmware", f"--essential-hook={SMALL_INITRAMFS}"]
    rootfs.bootstrap(folder, INSTALLED.split(), {"offered": [names.split() for names in OFFERED]}, *options)
    run("cp", "--archive", folder / "root", folder / "container")
    rootfs.adapt(folder / "container", ["modprobe", "update-initramfs"])
    where = {"path": "debian", "key": "debian/archive-key.gpg", "suite": "trixie", "component": "main"}
    packages.publish(folder / "mirror", [{**where, "real": folder / "offered", "packages": []}])
