"""What a node does with its HCAs: its pools and its secondary networks. Each Node records its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from ...module_utils.errors import Refusal
from ..cluster import records
from ..cluster.api import Object
from ..cluster.records import Record, RecordedHca
from ..data import fingerprint
from . import networks, rdma_pools
from .networks import Network
from .rdma_pools import LINK_TYPES

POOL_NAMES = {"infiniband": "rdma_ib", "ethernet": "rdma_roce"}
POOLS = "gpufleet_rdma_pools"


@dataclass(frozen=True)
class Wishes:
    """What the inventory says for a host."""

    shares: int
    per_rail: bool = False
    storage: bool = False
    # Entries of the plugin's config, in place of the generated ones.
    pools: list[dict[str, Any]] = field(default_factory=list)
    networks: dict[str, Network] = field(default_factory=dict)


@dataclass(frozen=True)
class Fabric:
    pools: list[dict[str, Any]] = field(default_factory=list)
    networks: dict[str, Network] = field(default_factory=dict)
    # By network, the PCI addresses of the HCAs that it hands out whole or as virtual functions.
    devices: dict[str, list[str]] = field(default_factory=dict)
    # Where Nodes differ on a network, the newest record has the inventory's word.
    written: str = field(default="", compare=False)
    # The HCAs that once had virtual functions of ours, and are to have none.
    released: list[str] = field(default_factory=list, compare=False)

    @classmethod
    def on(cls, node: Object) -> Fabric | None:
        stored = records.read(node, records.FABRIC)
        return cls(**stored) if stored else None

    @property
    def functions(self) -> dict[str, tuple[list[str], int]]:
        """By SR-IOV network, its HCAs and the number of virtual functions on each."""
        found = {name: network for name, network in self.networks.items() if networks.is_sriov(network)}
        return {name: (self.devices[name], network["virtual_functions"]) for name, network in found.items()}

    @property
    def divided_hcas(self) -> set[str]:
        return {address for addresses, _count in self.functions.values() for address in addresses}

    @property
    def exclusive_offers(self) -> dict[str, int]:
        return {
            f"nvidia.com/{networks.resource_name(name)}": len(hcas) * self.networks[name].get("virtual_functions", 1)
            for name, hcas in self.devices.items()
        }

    @property
    def whole_devices(self) -> list[dict[str, Any]]:
        """Entries of the SR-IOV device plugin's config."""
        return [
            {
                "resourcePrefix": "nvidia.com",
                "resourceName": networks.resource_name(name),
                "selectors": {"pciAddresses": addresses, "isRdma": True},
            }
            for name, addresses in sorted(self.devices.items())
            if name not in self.functions
        ]

    def mark(self, name: str) -> str:
        """The value of a network's label. An SR-IOV policy selects by it, so it changes one node at a time."""
        return fingerprint(self.functions[name]) if name in self.functions else "true"

    def patch(self, before: Fabric) -> Object:
        labels: dict[str, str | None] = dict.fromkeys(map(networks.label, before.networks))
        labels.update({networks.label(name): self.mark(name) for name in self.networks})
        released = sorted({*before.released, *before.divided_hcas} - self.divided_hcas)
        record = records.encode(asdict(replace(self, written=datetime.now(UTC).isoformat(), released=released)))
        return {"metadata": {"labels": labels, "annotations": {records.FABRIC: record}}}


def own_pools(given: Mapping[str, Any], shares: int) -> list[dict[str, Any]]:
    """From the inventory's form, which is each pool's selectors by its name."""
    entries = [{"resourceName": name, "rdmaHcaMax": shares, "selectors": one} for name, one in given.items()]
    rdma_pools.parse({"configList": entries}, POOLS)
    return entries


def _entry(name: str, hcas: Sequence[RecordedHca], shares: int) -> dict[str, Any]:
    selectors = {
        "ifNames": sorted(str(hca.netdev) for hca in hcas),
        "linkTypes": sorted({LINK_TYPES[hca.link_layer] for hca in hcas}),
    }
    return {"resourceName": name, "rdmaHcaMax": shares, "selectors": selectors}


def _generate(hcas: Sequence[RecordedHca], taken: Sequence[str], wishes: Wishes) -> list[dict[str, Any]]:
    groups: dict[str, list[RecordedHca]] = {}
    for layer, name in POOL_NAMES.items():
        for rail, hca in enumerate(hca for hca in hcas if hca.role == "compute" and hca.link_layer == layer):
            groups.setdefault(f"{name}_rail{rail}" if wishes.per_rail else name, []).append(hca)
    groups["rdma_storage"] = [hca for hca in hcas if hca.role == "storage" and wishes.storage]
    usable = {
        name: [hca for hca in found if hca.netdev and hca.pci_address not in taken] for name, found in groups.items()
    }
    return [_entry(name, found, wishes.shares) for name, found in usable.items() if found]


def _members(name: str, network: Network, record: Record) -> list[RecordedHca]:
    place = f"{name} in {networks.VARIABLE}"
    layer = networks.TYPES[network["type"]].link_layer
    named = [network["interface"]] if "interface" in network else network.get("interfaces", [])
    found = []
    for wanted in named:
        # A VLAN or a partition is named after its parent.
        hca = next((hca for hca in record.hcas if hca.netdev and hca.netdev == wanted.partition(".")[0]), None)
        meant = next((hca.netdev for hca in record.hcas if hca.name == wanted), None)
        if not hca and meant:
            raise Refusal(f"{place} names {wanted}, which is an RDMA device. Write {meant}.")
        if not hca:
            raise Refusal(
                f"{place} names {wanted}, which it lacks. Its compute interfaces are {rdma_pools.interfaces(record)}."
            )
        if hca.role in ("management", "nvswitch"):
            raise Refusal(f"{place} would give pods the {hca.role} interface {wanted}. Name another.")
        found.append(hca)
    found = found or [hca for hca in record.hcas if hca.role == "compute"]
    for hca in found:
        if layer not in (None, hca.link_layer):
            raise Refusal(f"{place} needs {layer}, but {hca.netdev} is {hca.link_layer}. Change its type.")
    return found


def resolve(wishes: Wishes, record: Record) -> Fabric:
    """Replays every selector and name against the node's HCAs."""
    members = {name: _members(name, network, record) for name, network in wishes.networks.items()}
    devices = {
        name: [str(hca.pci_address) for hca in members[name]]
        for name, network in wishes.networks.items()
        if "interfaces" in networks.TYPES[network["type"]].optional
    }
    claimed = [address for addresses in devices.values() for address in addresses]
    for address in claimed:
        if claimed.count(address) > 1:
            raise Refusal(
                f"two networks in {networks.VARIABLE} hand out the HCA {address}. Give each its own interfaces."
            )
    # A pod takes such an HCA's interface away with it.
    taken = [address for name in devices if wishes.networks[name]["type"] == "host_device" for address in devices[name]]
    problems = rdma_pools.replay(rdma_pools.parse({"configList": wishes.pools}), record, POOLS, each=True)
    if wishes.storage and not any(hca.role == "storage" for hca in record.hcas):
        problems.append("gpufleet_rdma_storage_pool is on, but no HCA has that role. See gpufleet_hca_roles.")
    if problems:
        raise Refusal(" ".join(problems))
    shared = {name: {k: v for k, v in one.items() if k != "interfaces"} for name, one in wishes.networks.items()}
    return Fabric(wishes.pools or _generate(record.hcas, taken, wishes), shared, devices)


def raw_configs(fabrics: Iterable[Fabric]) -> list[str]:
    """The only free text in them, which may hold a secret."""
    return [network["config"] for one in fabrics for network in one.networks.values() if "config" in network]


def network_objects(fabrics: Iterable[Fabric]) -> list[Object]:
    known: dict[str, Network] = {}
    policies = {}
    for fabric in sorted(fabrics, key=lambda fabric: fabric.written):
        known.update(fabric.networks)
        for name, (addresses, count) in fabric.functions.items():
            policies[f"{name}-{fabric.mark(name)}"] = {
                "nodeSelector": {networks.label(name): fabric.mark(name)},
                "nicSelector": {"vendor": "15b3", "rootDevices": addresses},
                "resourceName": networks.resource_name(name),
                "numVfs": count,
                "deviceType": "netdevice",
                "isRdma": True,
                # The operator would switch a port to the type that is named here, and this is the one that it has.
                "linkType": "ib" if fabric.networks[name]["type"] == "sriov_ib" else "eth",
            }
    return [
        *(networks.make(networks.SRIOV_POLICY, name, spec) for name, spec in sorted(policies.items())),
        *(networks.definition(name, network) for name, network in sorted(known.items())),
        *networks.address_pools(known),
    ]
