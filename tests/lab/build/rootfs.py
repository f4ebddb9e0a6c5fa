"""The bare Debian 13 that every host boots, and the real Debian packages that the lab draws on."""

import shutil
from pathlib import Path

from ..layout import run, write
from .cache import cached

INSTALLED = (
    "systemd systemd-sysv dbus openssh-server sudo python3 python3-grpcio python3-yaml iproute2 iptables procps "
    "kmod udev ca-certificates rpm dnf dnf-plugins-core"
).split()
# Served by the lab's Debian mirror.
OFFERED = (
    "containerd docker.io docker-cli rdma-core ibverbs-providers ibverbs-utils infiniband-diags ufw firewalld".split()
)
# Only unpacked, as material for packages and images.
UNPACKED = (
    "containerd runc docker.io docker-cli containernetworking-plugins etcd-server busybox-static docker-registry "
    "nginx libnginx-mod-stream"
).split()
# These would act on the machine's own kernel, or on nothing.
MASKED = (
    "systemd-binfmt.service systemd-udevd.service systemd-udev-trigger.service systemd-udevd-control.socket "
    "systemd-udevd-kernel.socket systemd-pstore.service console-getty.service getty.target modprobe@.service "
    "dnf-makecache.timer apt-daily.timer apt-daily-upgrade.timer fstrim.timer e2scrub_all.timer e2scrub_reap.service "
    "sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount proc-sys-fs-binfmt_misc.automount"
).split()
REPLACED = {
    "systemd-sysctl": "/usr/lib/systemd/systemd-sysctl --prefix=/net/ipv4 --prefix=/net/bridge --prefix=/fs/inotify",
    "systemd-modules-load": "/opt/lab/bin/modprobe --boot",
}


def build():
    return cached("debian", [Path(__file__)], _make)


def build_old_docker():
    """Debian 12's Docker 20.10, the newest that Kubernetes 1.17 runs on."""

    def make(folder):
        run("mmdebstrap", "--variant=extract", "--include=docker.io", "bookworm", folder / "root")

    return cached("docker", [Path(__file__)], make) / "root"


def bootstrap(folder, installed, downloads, *options):
    """Makes `folder/root`. `downloads` has, by folder, the sets of packages to fetch with their dependencies."""
    fetch = "apt-get install -qy --download-only --no-install-recommends"
    hooks = []
    for name, sets in downloads.items():
        hooks.append(f'mkdir -p "$1/{name}/partial"')
        hooks += [f'chroot "$1" {fetch} -o Dir::Cache::archives=/{name} {" ".join(wanted)}' for wanted in sets]
        hooks.append(f'mv "$1/{name}" {folder}')
    run(
        "mmdebstrap",
        "--variant=apt",
        f"--include={','.join(installed)}",
        "--dpkgopt=path-exclude=/usr/share/man/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        *options,
        *(f"--customize-hook={hook}" for hook in hooks),
        "trixie",
        folder / "root",
    )


def _make(folder):
    bootstrap(folder, INSTALLED, {"offered": [OFFERED], "material": [UNPACKED]})
    (folder / "unpacked").mkdir()
    for name in UNPACKED:
        run("dpkg-deb", "--extract", next((folder / "material").glob(f"{name}_*.deb")), folder / "unpacked" / name)
    adapt(folder / "root", ["modprobe", "modinfo", "swapoff", "update-initramfs"])


def adapt(root, stand_ins):
    """Fits a root for a container."""
    run("chroot", root, "systemctl", "--quiet", "mask", *MASKED)
    for unit, command in REPLACED.items():
        write(
            root / f"etc/systemd/system/{unit}.service",
            "[Unit]\nDefaultDependencies=no\nBefore=sysinit.target\nAfter=systemd-modules-load.service\n"
            f"[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart={command}\n",
        )
    run("chroot", root, "useradd", "--create-home", "--shell", "/bin/bash", "--password", "*", "ops")
    write(root / "etc/sudoers.d/ops", "ops ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    write(root / "etc/machine-id", "")
    # The stand-ins need Python also on a host that has none.
    (root / "usr/libexec/lab-python").hardlink_to(root / "usr/bin" / (root / "usr/bin/python3").readlink())
    for program in stand_ins:
        (root / "usr/local/sbin" / program).symlink_to(f"/opt/lab/bin/{program}")
    shutil.rmtree(root / "etc/apt/sources.list.d", ignore_errors=True)
    (root / "etc/apt/sources.list.d").mkdir()
