"""Which HCAs carry compute traffic, and which is nearest to each GPU. Sysfs has no field for either."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from .hardware import Gpu, Hca, PciDevice, card

ROLES = ("compute", "storage", "management", "nvswitch", "virtual_function")


def names(hca: Hca) -> list[str]:
    return [name for name in (hca.pci_address, hca.name, *hca.netdevs) if name]


def distance(one: PciDevice, other: PciDevice) -> int | None:
    """The bridges between two devices, or None if their traffic has to cross the CPU."""
    shared = len(set(one.pci_path) & set(other.pci_path))
    return len(one.pci_path) + len(other.pci_path) - 2 * shared if shared else None


def assign_roles(
    hcas: Sequence[Hca], gpus: Sequence[Gpu], management_netdevs: Collection[str], overrides: Mapping[str, str]
) -> None:
    for hca in hcas:
        if hca.role == "compute" and any(netdev in management_netdevs for netdev in hca.netdevs):
            hca.role = "management"
    candidates = [hca for hca in hcas if hca.role == "compute"]
    compute = _compute_hcas(candidates, gpus)
    for hca in candidates:
        if hca not in compute:
            hca.role = "management" if "bond" in (hca.name or "") else "storage"
    for hca in hcas:
        hca.role = next((overrides[name] for name in names(hca) if name in overrides), hca.role)
    for gpu in gpus:
        nearest = _nearest(gpu, [hca for hca in hcas if hca.role == "compute"])
        if nearest:
            # Two GPUs and two HCAs on one switch pair off.
            taken = Counter(other.nearest_hca for other in gpus)
            gpu.nearest_hca = min(nearest, key=lambda hca: taken[hca.name]).name


def _nearest(gpu: Gpu, hcas: Sequence[Hca]) -> list[Hca]:
    distances = [distance(gpu, hca) for hca in hcas]
    least = min((found for found in distances if found is not None), default=-1)
    return [hca for hca, found in zip(hcas, distances) if found == least]


def _compute_hcas(candidates: Sequence[Hca], gpus: Sequence[Gpu]) -> list[Hca]:
    """The commonest kind of card among those beside a GPU. Link state plays no part: a dead rail is still a rail."""
    if any(hca.link_layer == "infiniband" for hca in candidates) and not _ethernet_rails(candidates, gpus):
        candidates = [hca for hca in candidates if hca.link_layer == "infiniband"]
    pool = _beside_gpus(candidates, gpus) or candidates
    functions = Counter(card(hca) or hca.name for hca in candidates)

    def kind(hca: Hca) -> tuple[str, str, int]:
        return hca.link_layer, hca.device_id, -functions[card(hca) or hca.name]

    cards = Counter({card(hca) or hca.name: kind(hca) for hca in pool}.values())
    best = max(cards, key=lambda candidate: (cards[candidate], candidate), default=None)
    return [hca for hca in pool if kind(hca) == best]


def _beside_gpus(hcas: Sequence[Hca], gpus: Sequence[Gpu]) -> list[Hca]:
    return [hca for hca in hcas if any(distance(gpu, hca) is not None for gpu in gpus)]


def _ethernet_rails(candidates: Sequence[Hca], gpus: Sequence[Gpu]) -> bool:
    """Whether RoCE carries the compute traffic although the host has InfiniBand too."""
    cards = Counter({card(hca): hca.link_layer for hca in _beside_gpus(candidates, gpus)}.values())
    return cards["ethernet"] > max(cards["infiniband"], 1)
