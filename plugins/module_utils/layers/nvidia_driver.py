"""The NVIDIA driver and its daemons."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .. import catalog, dkms, files, gpu_models, kernel, services, survey, versions
from ..errors import Refusal
from ..hardware import Gpu
from ..host import Host
from ..packages import Packages, PackageSet
from ..steps import Disturbs, Plan, Step
from ..survey import FABRIC_MANAGER, Survey
from ..systems import System
from .base import Layer

MODULES = ["nvidia", "nvidia_uvm"]
# B200 reaches its NVSwitches through the InfiniBand stack.
NVLINK5_MODULES = ["mlx5_ib", "ib_umad"]
PERSISTENCE_DAEMON = "nvidia-persistenced"
FAMILY = catalog.FAMILIES["nvidia_driver"]
DMA_BUF_KERNELS, PEERMEM_DRIVERS = "5.12..", "470.."


@dataclass(frozen=True)
class Choice:
    version: str | None
    flavour: str
    # Whether the driver that the host has is the one chosen.
    kept: bool


def rebuild(host: Host) -> files.FollowUp:
    """nvidia-peermem takes the RDMA stack's symbols when it is compiled, so a new stack needs a new build."""

    def run() -> None:
        for source in dkms.sources(host, "nvidia"):
            commands = [
                ["dkms", verb, "--force", source, "-k", release]
                for release in dkms.kernels(host)
                for verb in ("build", "install")
            ]
            host.run_job("dkms", commands, {})

    return files.FollowUp("rebuild-nvidia", "rebuild the NVIDIA driver for the new RDMA stack", run, Disturbs.REBOOT)


@dataclass(frozen=True)
class NvidiaDriver(Layer):
    role = "nvidia_driver"

    modules: str = "auto"
    gpudirect: str = "none"

    def plan(self, host: Host) -> Plan:
        found = survey.take(host, [], {}, live=False)
        if not found.gpus:
            raise Refusal("no NVIDIA GPU is on its PCI bus. Check `lspci -d 10de:`, or take the host out of gpu_nodes.")
        if self.source == "operator":
            return self._leave_to_operator(host, found)
        packages = self.packages_of(host)
        installed = survey.installed_version(host, self.role)
        choice = self._choose(host, packages, found.gpus, installed)
        plan = Plan(version=installed)
        if self.source != "preinstalled":
            plan = self._install(host, packages, found, choice, installed)
        reason = kernel.reboot_reasons(host).get("nvidia")
        if reason or (kernel.is_loaded(host, "nvidia") and not choice.kept):
            plan.reboot.append(reason or "the NVIDIA driver is replaced")
        plan.steps = _block_nouveau(host) + plan.steps + files.follow_up(host, rebuild(host), [])
        plan.steps += self._start(host, found, choice, now=not plan.reboot)
        return plan

    def _leave_to_operator(self, host: Host, found: Survey) -> Plan:
        if not found.membership:
            # Its container fetches them when it starts, and crashes without.
            packages = self.packages_of(host)
            packages.require(packages.headers(dkms.kernels(host)))
        return Plan(_block_nouveau(host), (["nouveau holds the GPUs"] if kernel.is_loaded(host, "nouveau") else []))

    def _choose(self, host: Host, packages: Packages, gpus: Sequence[Gpu], installed: str | None) -> Choice:
        allowed = gpu_models.flavours(gpus, self.modules)
        present = kernel.nvidia_flavour(host)
        if self.source == "preinstalled":
            self.require_preinstalled(installed)
            gpu_models.check_branch(str(installed), gpus)
            if present not in allowed:
                raise Refusal(f"its driver has the {present} modules and needs the {allowed[0]} ones. Replace it.")
            return Choice(installed, present, kept=True)
        usable = installed if installed and gpu_models.can_run(installed, gpus) else None
        default: str | None = catalog.LAST_DRIVER_BRANCHES.get(packages.system.id, catalog.DEFAULT_VERSIONS[self.role])
        peers = [peer for peer in self.peer_versions if gpu_models.can_run(peer, gpus)]
        # A peer's ancient driver is a fact of that host, not the fleet's choice.
        peers = [peer for peer in peers if not versions.is_legacy_driver(peer)]
        if self.source == "distro":
            default = catalog.DISTRO_DRIVER_BRANCHES.get(packages.system.id)
            peers = []
        version = versions.choose(self.version, usable, peers, default and gpu_models.newest_branch(default, gpus))
        if version:
            gpu_models.check_branch(version, gpus)
        whole = packages.has(packages.members(FAMILY, installed)) and host.has_program("nvidia-smi")
        if usable and versions.matches(usable, version) and present in allowed and whole:
            return Choice(version, present, kept=True)
        prefers_open = version is not None and versions.within(version, catalog.OPEN_BY_DEFAULT)
        return Choice(version, allowed[0 if prefers_open else -1], kept=False)

    def _install(self, host: Host, packages: Packages, found: Survey, choice: Choice, installed: str | None) -> Plan:
        system = packages.system
        branch = versions.series(choice.version or "", 1)
        names = [] if choice.kept else self.names(packages, f"{self.source}/{choice.flavour}", branch=branch)
        from_system = [] if choice.kept or self.source != "distro" else system.packages("distro/extras")
        nvlink5 = found.has_fabric and not found.nvswitches
        if found.has_fabric:
            names += self._fabric_manager(host, packages, choice, branch)
            if nvlink5:
                from_system += system.packages("nvlink5/system")

        def is_built(release: str) -> bool:
            built = kernel.on_disk(host, "nvidia", kernel=release)
            return bool(built) and versions.matches(built, choice.version)

        targets = dkms.kernels(host)
        if choice.kept:
            targets = [release for release in targets[1:] if dkms.sources(host, "nvidia") and not is_built(release)]
        else:
            dkms.require_signing_key(host)
        # Packages with the old branch in their names have no successor that would replace them.
        old_branch = versions.series(installed or "", 1)
        leaving = packages.members(FAMILY, installed) if branch not in ("", old_branch) else []
        plan = packages.plan(
            PackageSet(
                self.role,
                names,
                choice.version,
                self.vendor(packages, choice.version) if self.source == "nvidia" else None,
                from_vendor=system.packages("nvlink5/vendor") if nvlink5 else [],
                from_system=from_system + (packages.build_tools() if targets else []),
                family=FAMILY,
                previous=installed,
                pin_pattern="*nvidia* *cuda* libnv* libxnv*",
                may_replace=not choice.kept or bool(names),
                remove=[name for name in leaving if f"-{old_branch}" in name],
                prepare=None if choice.kept else lambda: _remove_run_file(host),
                disturbs=Disturbs.RESTART if choice.kept else Disturbs.REBOOT,
            )
        )
        if plan.version:
            gpu_models.check_branch(plan.version, found.gpus)
        if targets:
            plan.steps.append(dkms.build_step(host, "the NVIDIA driver", targets, is_built))
        return plan

    def _fabric_manager(self, host: Host, packages: Packages, choice: Choice, branch: str) -> list[str]:
        if choice.kept and services.is_installed(host, FABRIC_MANAGER):
            theirs = [name for name in packages.installed if name.startswith("nvidia-fabric")]
            if packages.has(theirs, choice.version):
                return []
        return fabric_manager_packages(packages.system, self.source, branch)

    def _needs_peermem(self, host: Host, choice: Choice) -> bool:
        has_dma_buf = choice.flavour == "open" and versions.within(host.kernel, DMA_BUF_KERNELS)
        if self.gpudirect == "dmabuf" and not has_dma_buf:
            raise Refusal("DMA-BUF needs the open modules and kernel 5.12. Set nvidia_driver_gpudirect: auto.")
        if self.gpudirect != "auto" or has_dma_buf or not host.has_program("ofed_info"):
            return self.gpudirect == "peermem"
        if choice.kept:
            # One that was built before the RDMA stack has no use for it, and would not load.
            return "ib_" in kernel.on_disk(host, "nvidia_peermem", "depends")
        return versions.within(choice.version or PEERMEM_DRIVERS, PEERMEM_DRIVERS)

    def _start(self, host: Host, found: Survey, choice: Choice, *, now: bool) -> list[Step]:
        modules = MODULES + (NVLINK5_MODULES if found.has_fabric and not found.nvswitches else [])
        if self._needs_peermem(host, choice):
            modules.append("nvidia_peermem")
        steps = kernel.load_at_boot(host, "nvidia", modules)
        if now:
            # Modules of the RDMA stack must wait if that is about to be replaced.
            steps += kernel.load_now(host, MODULES if "mlx5_core" in kernel.reboot_reasons(host) else modules)
        for unit in [PERSISTENCE_DAEMON, *([FABRIC_MANAGER] if found.has_fabric else [])]:
            ours = self.source != "preinstalled" and (not choice.kept or unit == FABRIC_MANAGER)
            if ours or services.is_installed(host, unit):
                # A fabric may be waiting for new RDMA modules; the proof waits for it.
                steps += services.enable(host, unit, start=now, wait=False)
        return steps


def fabric_manager_packages(system: System, source: str, branch: str) -> list[str]:
    by_branch = source == "distro" or versions.within(branch, catalog.FABRIC_MANAGER_BY_BRANCH)
    return system.packages("fabric_manager" + ("/by_branch" if by_branch else ""), branch=branch)


def _remove_run_file(host: Host) -> None:
    if host.has_program("nvidia-uninstall"):
        host.run_job("nvidia-uninstall", [["nvidia-uninstall", "--silent", "--skip-module-unload"]], {})


def _block_nouveau(host: Host) -> list[Step]:
    then = kernel.rebuild_initramfs(host)
    body = "blacklist nouveau\noptions nouveau modeset=0\n"
    writes = files.own_file(host, "/etc/modprobe.d/gpufleet-nouveau.conf", body, then)
    return writes + files.follow_up(host, then, writes)
