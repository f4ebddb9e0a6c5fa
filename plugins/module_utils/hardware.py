"""GPUs, NVSwitches and HCAs, from sysfs alone."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from .host import Host

NVIDIA, MELLANOX = "10de", "15b3"
GPU_CLASSES, NVSWITCH_CLASS = ("0300", "0302"), "0680"
LINK_LAYERS = {"0200": "ethernet", "0207": "infiniband"}
PCI_ADDRESS = re.compile(r"[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")


@dataclass
class PciDevice:
    pci_address: str | None = None
    vendor_id: str = ""
    device_id: str = ""
    pci_class: str = ""
    numa_node: int | None = None
    driver: str | None = None
    # The bridges above the device, from the root port down.
    pci_path: list[str] = field(default_factory=list)


@dataclass
class Gpu(PciDevice):
    nearest_hca: str | None = None


@dataclass
class Port:
    number: int
    state: str
    physical_state: str
    has_subnet_manager: bool


@dataclass
class Hca(PciDevice):
    name: str | None = None
    netdevs: list[str] = field(default_factory=list)
    link_layer: str = "ethernet"
    rate_gbps: float | None = None
    role: str = "compute"
    firmware: str | None = None
    verbs_device: str | None = None
    ports: list[Port] = field(default_factory=list)


def read_pci(host: Host) -> list[PciDevice]:
    return [
        _read_device(host, folder)
        for folder in host.glob("/sys/bus/pci/devices/*")
        if host.peek(f"{folder}/vendor")[2:] in (NVIDIA, MELLANOX)
    ]


def gpus(devices: list[PciDevice]) -> list[Gpu]:
    return [Gpu(**vars(device)) for device in devices if device.vendor_id == NVIDIA and device.pci_class in GPU_CLASSES]


def nvswitches(devices: list[PciDevice]) -> list[PciDevice]:
    return [device for device in devices if (device.vendor_id, device.pci_class) == (NVIDIA, NVSWITCH_CLASS)]


def hcas(host: Host, devices: list[PciDevice]) -> list[Hca]:
    """Every RDMA device, and every Mellanox port that has none yet."""
    found = [
        _read_hca(host, folder)
        for folder in host.glob("/sys/class/infiniband/*")
        if not re.fullmatch(r"smi\d+", os.path.basename(folder))  # A second face of an XDR adapter.
    ]
    known = {hca.pci_address for hca in found}
    bonded = {card(hca) for hca in found if "bond" in (hca.name or "")}
    found += [
        Hca(
            **vars(device),
            netdevs=_names(host, f"/sys/bus/pci/devices/{device.pci_address}/net/*"),
            link_layer=LINK_LAYERS[device.pci_class],
        )
        for device in devices
        if device.vendor_id == MELLANOX and device.pci_class in LINK_LAYERS
        if device.pci_address not in known and card(device) not in bonded
    ]
    _mark_special_roles(host, found)
    return sorted(found, key=lambda hca: (hca.pci_address or "", hca.name or ""))


def card(device: PciDevice) -> str | None:
    return device.pci_address and device.pci_address.rpartition(".")[0]


def _mark_special_roles(host: Host, found: list[Hca]) -> None:
    folders = {id(hca): f"/sys/bus/pci/devices/{hca.pci_address}" for hca in found}
    functions = [hca for hca in found if hca.pci_address and not host.path(f"{folders[id(hca)]}/physfn").is_symlink()]
    # Only some functions of an NVSwitch bridge carry the mark.
    bridges = {card(hca) for hca in functions if "SW_MNG" in host.peek(f"{folders[id(hca)]}/vpd")}
    for hca in found:
        if hca.pci_address and hca not in functions:
            hca.role = "virtual_function"
        elif card(hca) in bridges:
            hca.role = "nvswitch"


def _names(host: Host, pattern: str) -> list[str]:
    return [os.path.basename(path) for path in host.glob(pattern)]


def _read_device(host: Host, folder: str) -> PciDevice:
    hops = [part for part in host.path(folder).resolve().parts if PCI_ADDRESS.fullmatch(part)]
    numa_node = host.peek(f"{folder}/numa_node")
    driver = host.path(f"{folder}/driver")
    return PciDevice(
        pci_address=hops[-1] if hops else None,
        vendor_id=host.peek(f"{folder}/vendor")[2:],
        device_id=host.peek(f"{folder}/device")[2:],
        pci_class=host.peek(f"{folder}/class")[2:6],
        numa_node=int(numa_node) if numa_node.isdigit() else None,
        driver=os.path.basename(os.readlink(driver)) if driver.is_symlink() else None,
        pci_path=hops[:-1],
    )


def _read_hca(host: Host, folder: str) -> Hca:
    device = _read_device(host, f"{folder}/device")
    ports = [path for path in host.glob(f"{folder}/ports/*") if os.path.basename(path).isdigit()]
    layers = [host.peek(f"{port}/link_layer").lower() for port in ports]
    rates = [float(rate) for port in ports for rate in re.findall(r"^[\d.]+", host.peek(f"{port}/rate"))]
    return Hca(
        **vars(device),
        name=os.path.basename(folder),
        # Soft-RoCE has no device, only the interface that it runs on.
        netdevs=_names(host, f"{folder}/device/net/*") or host.peek(f"{folder}/parent").split(),
        link_layer=next(
            (layer for layer in layers if layer in LINK_LAYERS.values()), LINK_LAYERS.get(device.pci_class, "ethernet")
        ),
        rate_gbps=next((int(rate) if rate.is_integer() else rate for rate in sorted(rates, reverse=True)), None),
        firmware=host.peek(f"{folder}/fw_ver") or None,
        verbs_device=next(iter(_names(host, f"{folder}/device/infiniband_verbs/uverbs*")), None),
        ports=[
            Port(
                number=int(os.path.basename(port)),
                state=host.peek(f"{port}/state").rpartition(" ")[2].lower() or "unknown",
                physical_state=host.peek(f"{port}/phys_state").partition(": ")[2] or "unknown",
                has_subnet_manager=bool(host.peek(f"{port}/sm_lid").strip("0x")),
            )
            for port in ports
        ],
    )
