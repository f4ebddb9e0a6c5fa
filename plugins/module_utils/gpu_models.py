"""Which drivers and modules can run a host's GPUs, from their PCI ids."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import catalog, versions
from .errors import Refusal
from .hardware import Gpu


def generation(gpu: Gpu) -> dict[str, Any]:
    return [entry for entry in catalog.GPU_GENERATIONS if entry["from"] <= int(gpu.device_id or "0", 16)][-1]


def _cannot_run(version: str, gpus: Sequence[Gpu]) -> list[Gpu]:
    return [gpu for gpu in gpus if not versions.within(version, "{first}..{last}".format(**generation(gpu)))]


def can_run(version: str, gpus: Sequence[Gpu]) -> bool:
    return not _cannot_run(version, gpus)


def check_branch(version: str, gpus: Sequence[Gpu]) -> None:
    for gpu in _cannot_run(version, gpus):
        kind = generation(gpu)
        end, branch = ("last", kind["last"]) if kind["last"] else ("first", kind["first"])
        raise Refusal(
            f"driver {version} cannot run its {kind['name']} GPU ({gpu.pci_address}); {branch} is the {end} "
            f'branch that can. Set nvidia_driver_version: "{branch}" for this host.'
        )


def newest_branch(limit: str, gpus: Sequence[Gpu]) -> str:
    return min([limit, *filter(None, (generation(gpu)["last"] for gpu in gpus))], key=versions.numbers)


def flavours(gpus: Sequence[Gpu], wanted: str) -> list[str]:
    """The kinds of module that run them all and that the inventory allows, open first."""
    possible = [name for name in ("open", "proprietary") if all(name in generation(gpu)["modules"] for gpu in gpus)]
    kinds = " and ".join(sorted({generation(gpu)["name"] for gpu in gpus}))
    if not possible:
        raise Refusal(f"no one driver runs both its {kinds} GPUs. Move one kind to another host.")
    if wanted not in ("auto", *possible):
        raise Refusal(f"the {wanted} modules cannot run its {kinds} GPUs. Set nvidia_driver_modules: auto.")
    return possible if wanted == "auto" else [wanted]
