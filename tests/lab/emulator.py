"""A host with a kernel of its own, under QEMU's software emulation."""

from .layout import GATEWAY, run, write


def power(host):
    root, disk, port = host.folder / "root", host.folder / "disk", f"port{host.number}"
    write(root / "etc/fstab", "/dev/vda / ext4 defaults 0 0\n")
    network = f"[Match]\nDriver=virtio_net\n[Network]\nAddress={host.address}/24\nGateway={GATEWAY}\n"
    write(root / "etc/systemd/network/lab.network", network)
    run("chroot", root, "systemctl", "enable", "systemd-networkd")
    run("mke2fs", "-q", "-t", "ext4", "-d", root, disk, "4G")
    run("ip", "tuntap", "add", port, "mode", "tap")
    run("ip", "link", "set", port, "master", "br0", "up")
    (kernel,) = root.glob("boot/vmlinuz-*")
    initramfs = host.folder / "initramfs"
    while True:
        # Taken from the disk at each boot, as a boot loader would, so that a rebuilt one counts.
        run("debugfs", "-R", f"dump /boot/{kernel.name.replace('vmlinuz', 'initrd.img')} {initramfs}", disk)
        run(
            *"qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 1536 -nodefaults -display none -no-reboot".split(),
            *("-kernel", kernel, "-initrd", initramfs, "-append", "root=/dev/vda rw console=ttyS0 quiet"),
            *("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe", "-serial", f"file:{host.folder}/console"),
            *("-netdev", f"tap,id=lab,ifname={port},script=no,downscript=no"),
            *("-device", "virtio-net-pci,netdev=lab,romfile="),
        )
