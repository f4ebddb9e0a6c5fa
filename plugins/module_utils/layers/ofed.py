"""The RDMA stack."""

from __future__ import annotations

from dataclasses import dataclass

from .. import catalog, kernel, versions
from ..errors import Refusal
from ..host import Host
from ..packages import Packages, PackageSet
from ..steps import Disturbs, Plan, Step
from .base import Layer

# The shared device plugin needs uverbs, umad and rdma_cm, and finds InfiniBand ports by their IPoIB interfaces.
MODULES = ["mlx5_ib", "ib_uverbs", "ib_umad", "rdma_ucm", "ib_ipoib"]


@dataclass(frozen=True)
class Ofed(Layer):
    role = "ofed"

    def plan(self, host: Host) -> Plan:
        packages = Packages(host)
        plan = Plan()
        if self.source == "inbox":
            plan = packages.plan(PackageSet(self.role, from_system=catalog.PACKAGES["inbox"]))
        elif self.source == "doca":
            plan = self._doca(host, packages)
        stale = kernel.reboot_reasons(host).get("mlx5_core")
        if stale and not plan.reboot:
            plan.reboot.append(stale)
        # The stack is never reloaded live: that would drop every ConnectX port, and often SSH with them.
        load = [] if plan.reboot else kernel.load_now(host, MODULES)
        plan.steps = kernel.load_at_boot(host, "rdma", MODULES) + plan.steps + load
        return plan

    def _doca(self, host: Host, packages: Packages) -> Plan:
        names = catalog.PACKAGES["doca"]
        installed = packages.version_of(names)
        if not installed and not self.version and host.ask("ofed_info", "-s"):
            return Plan()
        version = self.choose(installed, catalog.DEFAULT_VERSIONS["ofed"]) or ""
        # Each release has a repository of its own, named with three numbers.
        release = ".".join(map(str, (*versions.numbers(version), 0, 0)[:3]))
        present = packages.has(names, version)
        wanted = PackageSet(
            self.role,
            names,
            version,
            self.vendor(packages, release),
            from_system=[] if present else packages.build_tools(),
            family=catalog.FAMILIES["doca"],
            may_replace=True,
            disturbs=Disturbs.REBOOT,
        )
        plan = packages.plan(wanted)
        if not present:
            plan.steps.append(Step("check that the RDMA modules were built", lambda: _check_build(host)))
            if kernel.is_loaded(host, "mlx5_core"):
                plan.reboot.append("the RDMA modules are replaced")
        return plan


def _check_build(host: Host) -> None:
    if not kernel.on_disk(host, "mlx5_core"):
        raise Refusal(f"DOCA is installed, but built no modules for kernel {host.kernel}. See `dkms status`.")
