"""The RDMA stack. It is never reloaded live: that drops every ConnectX port, and SSH and storage with them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial

from .. import catalog, dkms, files, kernel, versions
from ..errors import Refusal
from ..host import Host
from ..package_manager import proxy_environment
from ..packages import Packages, PackageSet
from ..steps import Disturbs, Plan, Step
from . import mlnx_ofed, nvidia_driver, opensm
from .base import Layer

# The shared device plugin needs uverbs, umad and rdma_cm, and finds InfiniBand ports by their IPoIB interfaces.
MODULES = ["mlx5_ib", "ib_uverbs", "ib_umad", "rdma_ucm", "ib_ipoib"]
UNFINISHED_TARBALL = "/var/lib/gpufleet/unfinished/mlnx-ofed"


@dataclass(frozen=True)
class Ofed(Layer):
    role = "ofed"

    tarball: str | None = None
    checksum: str | None = None
    tarball_staged: bool = False
    add_kernel_support: bool | None = None
    update_firmware: bool = False
    subnet_manager: bool = False

    def plan(self, host: Host) -> Plan:
        packages = self.packages_of(host)
        vendor_stack = mlnx_ofed.installed_version(host)
        plan, replacing = Plan(), False
        if self.source == "doca" and (self.version or not vendor_stack or self._doca_version(packages)):
            plan, replacing = self._doca(host, packages)
        elif self.source == "mlnx":
            plan, replacing = self._mlnx(host, packages, vendor_stack)
        elif self.source in ("inbox", "operator") and vendor_stack:
            raise Refusal(
                f"it has OFED {vendor_stack}, but ofed_source is {self.source}. Set ofed_source: preinstalled, or "
                "run `ofed_uninstall.sh` and reboot."
            )
        elif self.source == "inbox":
            plan = packages.plan(PackageSet(self.role, from_system=self.names(packages, "inbox")))
        if replacing:
            dkms.require_signing_key(host)
            plan.steps = ([] if self.subnet_manager else opensm.keep_from_starting(host)) + plan.steps
            if kernel.is_loaded(host, "mlx5_core"):
                plan.reboot.append("the RDMA modules are replaced")
        elif "mlx5_core" in kernel.reboot_reasons(host):
            plan.reboot.append(kernel.reboot_reasons(host)["mlx5_core"])
        plan.steps = kernel.load_at_boot(host, "rdma", MODULES) + plan.steps
        if not plan.reboot:
            plan.steps += kernel.load_now(host, MODULES)
        if self.subnet_manager:
            plan.steps += opensm.run(host, packages, stack_brings_it=replacing, now=not plan.reboot)
        plan.steps += _share_namespaces(host) + ([] if self.subnet_manager else opensm.stop(host))
        return plan

    def _doca_version(self, packages: Packages) -> str | None:
        return packages.version_of(self.names(packages, "doca"))

    def _environment(self) -> dict[str, str]:
        """The updater's package flashes as it is installed, and other packages may pull it in."""
        return {"RUN_FW_UPDATER": "yes" if self.update_firmware else "no"}

    def _doca(self, host: Host, packages: Packages) -> tuple[Plan, bool]:
        names = self.names(packages, "doca")
        version = self.choose(self._doca_version(packages), catalog.DEFAULT_VERSIONS["ofed"]) or ""
        replacing = not packages.has(names, version)
        targets = dkms.kernels(host) if replacing else _unbuilt_kernels(host)
        firmware = packages.system.packages("firmware") if self.update_firmware else []
        plan = packages.plan(
            PackageSet(
                self.role,
                names,
                version,
                self.vendor(packages, versions.padded(version)),
                from_vendor=firmware,
                from_system=packages.build_tools() if targets else [],
                family=catalog.FAMILIES["doca"],
                one_release=True,
                may_replace=True,
                environment=self._environment(),
                prepare=partial(self._make_way, host, packages) if replacing else None,
                disturbs=Disturbs.REBOOT if replacing or firmware else Disturbs.RESTART,
            )
        )
        if targets:
            plan.steps.append(dkms.build_step(host, "the RDMA stack", targets, partial(has_vendor_modules, host)))
        return plan, replacing

    def _make_way(self, host: Host, packages: Packages) -> None:
        _owe_driver_rebuild(host)
        if host.has_program("ofed_uninstall.sh") and not self._doca_version(packages):
            host.run_job("ofed-uninstall", [["ofed_uninstall.sh", "--force"]], {})

    def _mlnx(self, host: Host, packages: Packages, installed: str | None) -> tuple[Plan, bool]:
        tarball = mlnx_ofed.Tarball(self.tarball or "", self.checksum or "", self.tarball_staged)
        version = tarball.version_for(host.system)
        family = catalog.FAMILIES["doca"]
        replacing = installed != version or host.exists(UNFINISHED_TARBALL)
        targets = dkms.kernels(host) if replacing else _unbuilt_kernels(host)
        uses_dkms = packages.system.format == "deb" and not self.add_kernel_support
        tools = packages.build_tools() if uses_dkms else packages.headers(targets)
        plan = packages.plan(PackageSet(self.role, from_system=tools if targets else [], family=family))
        if replacing:
            if not tarball.staged:
                tarball.open(host).close()
            # Without DKMS the modules are for one kernel, and the reboot that follows brings up the next.
            targets = targets if uses_dkms else targets[-1:]
            if host.kernel not in targets:
                plan.reboot.append("the RDMA modules are for the next kernel")
            options = ["--force", *([] if self.update_firmware else ["--without-fw-update"])]
            if self.add_kernel_support or (self.add_kernel_support is None and not uses_dkms):
                sources = f"/lib/modules/{targets[-1]}/build"
                options += ["--add-kernel-support", "--kernel", targets[-1], "--kernel-sources", sources]
            install = partial(self._run_installer, host, tarball, options)
            plan.steps.append(Step(f"install MLNX_OFED {version} with {' '.join(options)}", install, Disturbs.REBOOT))
        if targets:
            plan.steps.append(dkms.build_step(host, "the RDMA stack", targets, partial(has_vendor_modules, host)))
        return plan, replacing

    def _run_installer(self, host: Host, tarball: mlnx_ofed.Tarball, options: list[str]) -> None:
        family = catalog.FAMILIES["doca"]
        packages = self.packages_of(host)
        held = [name for name in packages.members(family, None) if packages.installed[name].held]

        def begin() -> None:
            host.write(UNFINISHED_TARBALL, "")
            _owe_driver_rebuild(host)
            packages.manager.release(held)

        mlnx_ofed.install(host, tarball, options, {**self._environment(), **proxy_environment()}, begin)
        host.remove(UNFINISHED_TARBALL)
        for step in self.packages_of(host).plan(PackageSet(self.role, family=family)).steps:
            step.apply()


def has_vendor_modules(host: Host, release: str) -> bool:
    return bool(re.search("updates/|/extra/", kernel.on_disk(host, "mlx5_core", "filename", release)))


def _unbuilt_kernels(host: Host) -> list[str]:
    """A kernel that came after the stack would boot without it."""
    by_dkms = dkms.sources(host, "mlnx-ofed-kernel") or dkms.sources(host, "mlnx-ofa_kernel")
    return [release for release in dkms.kernels(host) if by_dkms and not has_vendor_modules(host, release)]


def _owe_driver_rebuild(host: Host) -> None:
    if dkms.sources(host, "nvidia"):
        host.write(nvidia_driver.rebuild(host).note, "")


def _share_namespaces(host: Host) -> list[Step]:
    """The shared device plugin exits where RDMA devices are exclusive to one network namespace."""
    path = "/etc/modprobe.d/zz-gpufleet-rdma.conf"
    exclusive = "netns exclusive" in host.ask("rdma", "system", "show")
    if not exclusive and not host.exists(path):
        return []
    then = kernel.rebuild_initramfs(host)
    writes = files.own_file(host, path, "options ib_core netns_mode=1\n", then)
    switch = Step(
        "share RDMA devices between namespaces",
        partial(host.run, *"rdma system set netns shared".split()),
        Disturbs.RESTART,
    )
    return writes + files.follow_up(host, then, writes) + ([switch] if exclusive else [])
