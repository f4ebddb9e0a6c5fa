"""The NVIDIA driver and its daemons."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import catalog, files, kernel, services, survey, versions
from ..errors import Refusal
from ..hardware import Gpu
from ..host import Host
from ..packages import Packages, PackageSet
from ..steps import Disturbs, Plan, Step
from .base import Layer

MODULES = ["nvidia", "nvidia_uvm"]
PERSISTENCE_DAEMON = "nvidia-persistenced"
FIRST_OPEN_PACKAGES = "560"


def generation(gpu: Gpu) -> dict[str, Any]:
    return [entry for entry in catalog.GPU_GENERATIONS if entry["from"] <= int(gpu.device_id or "0", 16)][-1]


def can_drive(version: str, gpu: Gpu) -> bool:
    return versions.within(version, "{first}..{last}".format(**generation(gpu)))


def check_branch(version: str, gpus: Sequence[Gpu]) -> None:
    for gpu in gpus:
        if not can_drive(version, gpu):
            kind = generation(gpu)
            end, branch = ("last", kind["last"]) if kind["last"] else ("first", kind["first"])
            raise Refusal(
                f"driver {version} cannot run its {kind['name']} GPU ({gpu.pci_address}); {branch} is the {end} "
                f'branch that can. Set nvidia_driver_version: "{branch}" for this host.'
            )


def module_flavour(version: str, gpus: Sequence[Gpu]) -> str:
    order = ["open", "proprietary"] if versions.within(version, f"{FIRST_OPEN_PACKAGES}..") else ["proprietary"]
    for flavour in order:
        if all(flavour in generation(gpu)["modules"] for gpu in gpus):
            return flavour
    kinds = " and ".join(sorted({generation(gpu)["name"] for gpu in gpus}))
    raise Refusal(f"no one driver runs both its {kinds} GPUs. Move one kind to another host.")


@dataclass(frozen=True)
class NvidiaDriver(Layer):
    role = "nvidia_driver"

    packages: Sequence[str] = ()

    def plan(self, host: Host) -> Plan:
        found = survey.take(host, [], {}, live=False)
        if not found.gpus:
            raise Refusal("no NVIDIA GPU is on its PCI bus. Check `lspci -d 10de:`, or take the host out of gpu_nodes.")
        installed = survey.installed_version(host, self.role)
        plan = Plan(version=installed)
        if self.source == "preinstalled":
            self.require_preinstalled(installed)
        elif self.source == "nvidia":
            plan = self._install(host, found, installed)
        reason = kernel.reboot_reasons(host).get("nvidia")
        if reason or (kernel.is_loaded(host, "nvidia") and plan.version != installed and self.source == "nvidia"):
            plan.reboot.append(reason or "the NVIDIA driver is replaced")
        plan.steps = _block_nouveau(host) + plan.steps
        if self.source != "operator":
            plan.steps += self._start(host, found, now=not plan.reboot, installing=plan.version != installed)
        return plan

    def _target(self, gpus: Sequence[Gpu], installed: str | None) -> str:
        lasts = [generation(gpu)["last"] for gpu in gpus if generation(gpu)["last"]]
        default = min([catalog.DEFAULT_VERSIONS[self.role], *lasts], key=versions.numbers)
        peers = [peer for peer in self.peer_versions if all(can_drive(peer, gpu) for gpu in gpus)]
        version = versions.choose(self.version, installed, peers, default) or default
        check_branch(version, gpus)
        return version

    def _install(self, host: Host, found: survey.Survey, installed: str | None) -> Plan:
        packages = Packages(host)
        flavours = catalog.PACKAGES[self.role][packages.names["id"]]
        packaged = packages.version_of([*self.packages, *flavours["open"], *flavours["proprietary"]])
        version = self._target(found.gpus, installed or packaged)
        unfinished = not packages.has(packages.members(catalog.FAMILIES[self.role], version))
        keep = bool(installed and versions.matches(installed, version)) and not unfinished
        names = [] if keep else list(self.packages or flavours[module_flavour(version, found.gpus)])
        extras: dict[str, list[str]] = {"vendor": [], "system": []}
        if found.has_fabric and not (keep and services.is_installed(host, survey.FABRIC_MANAGER)):
            choices = catalog.PACKAGES["fabric_manager"]
            spelling = next(choices[span] for span in choices if versions.within(version, span))
            names += [name.format(branch=versions.series(version, 1)) for name in spelling]
            extras = extras if found.nvswitches else catalog.PACKAGES["nvlink5"]
        plan = packages.plan(
            PackageSet(
                self.role,
                names,
                version,
                self.vendor(packages, version),
                from_vendor=extras["vendor"],
                from_system=extras["system"] + ([] if keep else packages.build_tools()),
                family=catalog.FAMILIES[self.role],
                previous=installed,
                pin_pattern="*nvidia* *cuda* libnv* libxnv*",
                may_replace=not keep,
                disturbs=Disturbs.RESTART if keep else Disturbs.REBOOT,
            )
        )
        if not keep:
            plan.steps.append(Step("check that the driver was built", lambda: _check_build(host, version)))
        return plan

    def _start(self, host: Host, found: survey.Survey, *, now: bool, installing: bool) -> list[Step]:
        steps = kernel.load_at_boot(host, "nvidia", MODULES) + (kernel.load_now(host, MODULES) if now else [])
        for unit in [PERSISTENCE_DAEMON, *[survey.FABRIC_MANAGER] * found.has_fabric]:
            ours = self.source == "nvidia" and (installing or unit == survey.FABRIC_MANAGER)
            if ours or services.is_installed(host, unit):
                # A fabric may be waiting for new RDMA modules; the proof waits for it.
                steps += services.enable(host, unit, start=now, wait=False)
        return steps


def _block_nouveau(host: Host) -> list[Step]:
    def rebuild() -> None:
        if host.has_program("update-initramfs"):
            host.run_job("initramfs", [["update-initramfs", "-u", "-k", "all"]], {})

    then = files.FollowUp("initramfs", "rebuild the initramfs", rebuild)
    body = "blacklist nouveau\noptions nouveau modeset=0\n"
    writes = files.own_file(host, "/etc/modprobe.d/gpufleet-nouveau.conf", body, then)
    return writes + files.follow_up(host, then, writes)


def _check_build(host: Host, version: str) -> None:
    if not versions.matches(kernel.on_disk(host, "nvidia") or "0", version):
        raise Refusal(
            f"Driver {version} is installed, but built no module for kernel {host.kernel}. See `dkms status`."
        )
