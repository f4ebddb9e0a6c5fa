"""The packages and units of containerd and Docker."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from .. import catalog, containerd_service, docker_service, files, open_files, services, survey, units, versions
from ..host import Host
from ..packages import PackageSet
from ..registries import Registry
from ..registries import plan as plan_registries
from ..steps import Plan, Step
from .base import Layer


@dataclass(frozen=True)
class Runtime(Layer):
    # From Docker's repository, at any version.
    companions: ClassVar[Sequence[str]] = ()

    unlimited_locked_memory: bool = False
    proxy: str | None = None
    no_proxy: Sequence[str] = ()
    registries: Sequence[Registry] = ()

    def plan(self, host: Host) -> Plan:
        plan = self._install(host)
        is_new = not open_files.has_unit(host) and not survey.installed_version(host, self.role)
        first = open_files.before_install(host) if is_new else []
        plan.steps = plan_registries(host, self.role, self.registries) + first + plan.steps
        restart = (docker_service if self.role == "docker" else containerd_service).restart(host)
        texts = units.texts(self.role, self.unlimited_locked_memory, self.proxy, self.no_proxy)
        writes = [step for path, text in texts.items() for step in files.own_file(host, path, text, restart, 0o600)]
        limit = self._limit_open_files(host, plan)
        plan.steps += services.enable(host, self.role, start=True) + limit
        if self.role == "docker":
            plan.steps += files.follow_up(host, containerd_service.restart(host), limit)
            plan.steps += writes + files.follow_up(host, restart, writes)
        else:
            plan.steps += writes + files.follow_up(host, restart, limit + writes)
        return plan

    def _limit_open_files(self, host: Host, installing: Plan) -> list[Step]:
        """Docker's containers have containerd's limit too."""
        if not open_files.has_unit(host):
            return []
        installed = survey.installed_version(host, self.role)
        is_replaced = self.role == "containerd" and not versions.matches(installed or "", installing.version)
        return open_files.plan(host, new_package=is_replaced)

    def _install(self, host: Host) -> Plan:
        installed = survey.installed_version(host, self.role)
        if self.source == "preinstalled":
            self.require_preinstalled(installed)
            return Plan(version=installed)
        packages = self.packages_of(host)
        names = self.names(packages, f"{self.role}/{self.source}")
        family = catalog.FAMILIES.get(self.role, "")
        if installed and versions.matches(installed, self.version) and not packages.version_of(names):
            known = [
                name for source in ("docker", "distro") for name in packages.system.packages(f"{self.role}/{source}")
            ]
            theirs = [name for name in known if packages.has([name], installed)]
            return packages.plan(PackageSet(self.role, theirs, installed, family=family))
        if self.source == "distro":
            version = versions.choose(self.version, installed, [], None)
            return packages.plan(PackageSet(self.role, names, version, family=family))
        version = self.choose(installed, catalog.DEFAULT_VERSIONS[self.role])
        vendor = self.vendor(packages, version)
        # A version that the inventory names may have to take the place of the system's own package.
        replace = bool(installed) and not packages.version_of(names)
        return packages.plan(
            PackageSet(self.role, names, version, vendor, self.companions, family=family, may_replace=replace)
        )


class Containerd(Runtime):
    role = "containerd"


class Docker(Runtime):
    role = "docker"
    companions = ("containerd.io",)
