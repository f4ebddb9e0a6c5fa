"""Everything that the controller needs to know of a host, in one reading."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import (
    catalog,
    dkms,
    etcd,
    hardware,
    kernel,
    network,
    nvidia_smi,
    occupancy,
    rdma_stacks,
    services,
    static_pods,
    topology,
    versions,
)
from .hardware import Gpu, Hca, PciDevice, Port
from .host import Host
from .nvidia_smi import DriverGpu, DriverReport

FABRIC_MANAGER = "nvidia-fabricmanager"
VERSION_COMMANDS = {
    "containerd": ["containerd", "--version"],
    "kubeadm": ["kubelet", "--version"],
    "docker": ["dockerd", "--version"],
}
VERSION_PACKAGES = {"nvidia_container_toolkit": "nvidia-container-toolkit", "ofed": "doca-ofed"}
STORAGE_MODULES = ("nvme_rdma", "ib_iser", "ib_isert", "ib_srp", "ko2iblnd", "beegfs")


@dataclass
class Survey:
    gpus: list[Gpu] = field(default_factory=list)
    hcas: list[Hca] = field(default_factory=list)
    nvswitches: list[PciDevice] = field(default_factory=list)
    system: dict[str, str] = field(default_factory=dict)
    kernel: str = ""
    # Another that it boots next. Read only where an RDMA stack is still to be chosen.
    next_kernel: str | None = None
    rdma_stack: str | None = None
    boot_id: str = ""
    cgroup_version: int = 2
    default_interface: str | None = None
    addresses: dict[str, str] = field(default_factory=dict)
    # By address.
    prefix_lengths: dict[str, int] = field(default_factory=dict)
    # The interfaces that have an address or an HCA.
    links: dict[str, network.Link] = field(default_factory=dict)
    # By role name.
    versions: dict[str, str] = field(default_factory=dict)
    driver: DriverReport | None = None
    # By GPU, the numbers of the Xid errors that the kernel has logged since it booted.
    xids: dict[str, list[int]] = field(default_factory=dict)
    is_locked_down: bool = False
    fabric_manager_active: bool = False
    reboot_reasons: dict[str, str] = field(default_factory=dict)
    rdma_storage: list[str] = field(default_factory=list)
    membership: str | None = None
    cluster_authority: str = ""
    # The Node that its kubelet's certificate names. RKE's kubelets share one that names none.
    kubelet_name: str | None = None
    # As a control plane's own etcd lists them.
    etcd_members: list[str] = field(default_factory=list)
    # The stamp on a control plane that we made.
    built_cluster: dict[str, Any] | None = None
    unfinished_init: bool = False
    unfinished_join: bool = False
    has_kube_vip: bool = False

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> Survey:
        driver = facts["driver"]
        parts = {
            "gpus": [Gpu(**gpu) for gpu in facts["gpus"]],
            "hcas": [Hca(**{**hca, "ports": [Port(**port) for port in hca["ports"]]}) for hca in facts["hcas"]],
            "nvswitches": [PciDevice(**device) for device in facts["nvswitches"]],
            "links": {name: network.Link(**link) for name, link in facts["links"].items()},
            "driver": driver and DriverReport(**{**driver, "gpus": [DriverGpu(**gpu) for gpu in driver["gpus"]]}),
        }
        return cls(**{**facts, **parts})

    @property
    def kernels(self) -> list[str]:
        return list(filter(None, [self.kernel, self.next_kernel]))

    @property
    def compute_hcas(self) -> list[Hca]:
        return [hca for hca in self.hcas if hca.role == "compute"]

    @property
    def has_legacy_driver(self) -> bool:
        return versions.is_legacy_driver(self.versions.get("nvidia_driver"))

    @property
    def has_fabric(self) -> bool:
        return bool(self.gpus) and (bool(self.nvswitches) or any(hca.role == "nvswitch" for hca in self.hcas))

    @property
    def hardware_kind(self) -> str:
        models = sorted(f"{device.vendor_id}:{device.device_id}" for device in [*self.gpus, *self.hcas])
        return " ".join([*self.system.values(), *(f"{models.count(model)}x{model}" for model in sorted(set(models)))])


def take(
    host: Host, management_addresses: Sequence[str], hca_roles: Mapping[str, str], *, live: bool, smi_seconds: int = 60
) -> Survey:
    """Runs commands only if `live`: a captured root has none."""
    devices = hardware.read_pci(host)
    survey = Survey(
        gpus=hardware.gpus(devices),
        hcas=hardware.hcas(host, devices),
        nvswitches=hardware.nvswitches(devices),
        system=host.system,
        kernel=host.kernel,
        boot_id=host.peek("/proc/sys/kernel/random/boot_id"),
        cgroup_version=2 if host.exists("/sys/fs/cgroup/cgroup.controllers") else 1,
        default_interface=network.default_interface(host),
        rdma_storage=_rdma_storage(host),
        membership=occupancy.cluster_membership(host),
        cluster_authority=occupancy.authority(host),
        kubelet_name=occupancy.kubelet_name(host),
        is_locked_down=bool(re.search(r"\[(integrity|confidentiality)]", host.peek("/sys/kernel/security/lockdown"))),
        built_cluster=json.loads(host.peek(occupancy.CLUSTER_STAMP) or "null"),
        unfinished_init=host.exists(occupancy.UNFINISHED_INIT),
        unfinished_join=host.exists(occupancy.UNFINISHED_JOIN),
        has_kube_vip=host.exists(static_pods.manifest("kube-vip")),
    )
    if live:
        _ask_programs(host, survey, smi_seconds)
    interfaces = {*survey.addresses.values(), *(netdev for hca in survey.hcas for netdev in hca.netdevs)}
    survey.links = {name: network.link(host, name) for name in sorted(interfaces)}
    uplinks = [survey.default_interface, *map(survey.addresses.get, management_addresses)]
    topology.assign_roles(survey.hcas, survey.gpus, network.underlying(host, filter(None, uplinks)), hca_roles)
    return survey


def installed_version(host: Host, role: str) -> str | None:
    if role == "nvidia_driver":
        answer = kernel.on_disk(host, "nvidia")
    elif role in VERSION_PACKAGES:
        package = VERSION_PACKAGES[role]
        if host.system["id"] in catalog.RPM_SYSTEMS:
            answer = host.ask("rpm", "--query", "--queryformat=%{VERSION}", package)
        else:
            answer = host.ask("dpkg-query", "--show", "--showformat=${Version}", package)
    else:
        answer = host.ask(*VERSION_COMMANDS[role])
    return next(filter(None, map(versions.upstream, answer.split())), None)


def logged_xids(kernel_log: str) -> dict[str, list[int]]:
    found: dict[str, set[int]] = {}
    for address, code in re.findall(r"Xid \(PCI:([\w:]+)[.\d]*\): (\d+)", kernel_log):
        found.setdefault(address, set()).add(int(code))
    return {address: sorted(codes) for address, codes in found.items()}


def _rdma_storage(host: Host) -> list[str]:
    """The mounts and modules that would lose their data path with the RDMA stack."""
    mounts = [line.split() for line in host.peek("/proc/mounts").splitlines()]
    found = [row[1] for row in mounts if "proto=rdma" in row[3] or "@o2ib" in row[0]]
    return found + [name for name in STORAGE_MODULES if host.peek(f"/sys/module/{name}/refcnt") not in ("", "0")]


def _ask_programs(host: Host, survey: Survey, smi_seconds: int) -> None:
    for link, address, length in network.listed_addresses(host):
        survey.addresses[address] = link
        survey.prefix_lengths[address] = int(length or 32)
    found = {role: installed_version(host, role) for role in ("nvidia_driver", *VERSION_COMMANDS, *VERSION_PACKAGES)}
    survey.versions = {role: version for role, version in found.items() if version}
    survey.rdma_stack = rdma_stacks.present(host, survey.versions.get("ofed"))
    if survey.hcas and not survey.rdma_stack:
        survey.next_kernel = next(iter(dkms.kernels(host)[1:]), None)
    survey.reboot_reasons = kernel.reboot_reasons(host)
    # Without this guard nvidia-smi would load the driver, which is a change.
    if survey.gpus and kernel.is_loaded(host, "nvidia"):
        survey.driver = nvidia_smi.query(host, smi_seconds)
    if survey.gpus:
        survey.xids = logged_xids(host.ask("dmesg"))
    if survey.built_cluster:
        survey.etcd_members = etcd.member_names(host)
    survey.fabric_manager_active = survey.has_fabric and services.is_active(host, FABRIC_MANAGER)
