"""containerd's package and its unit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .. import catalog, containerd_service, files, services, survey, versions
from ..host import Host
from ..packages import Packages, PackageSet
from ..steps import Plan
from .base import Layer

DROP_IN = "/etc/systemd/system/containerd.service.d/gpufleet.conf"


@dataclass(frozen=True)
class Containerd(Layer):
    role = "containerd"

    unlimited_locked_memory: bool = False
    proxy: str | None = None
    no_proxy: Sequence[str] = ()

    def plan(self, host: Host) -> Plan:
        plan = self._install(host)
        restart = containerd_service.restart(host)
        writes = files.own_file(host, DROP_IN, self._unit_settings(), restart, 0o600)
        plan.steps += services.enable(host, "containerd", start=True) + writes
        plan.steps += files.follow_up(host, restart, writes)
        return plan

    def _install(self, host: Host) -> Plan:
        installed = survey.installed_version(host, self.role)
        if self.source == "preinstalled":
            self.require_preinstalled(installed)
            return Plan(version=installed)
        packages, choices = Packages(host), catalog.PACKAGES[self.role]
        if installed and versions.matches(installed, self.version) and not packages.version_of(choices[self.source]):
            others = [name for names in choices.values() for name in names if packages.has([name])]
            return packages.plan(PackageSet(self.role, others, installed))
        if self.source == "distro":
            return packages.plan(
                PackageSet(self.role, choices["distro"], versions.choose(self.version, installed, [], None))
            )
        version = self.choose(installed, catalog.DEFAULT_VERSIONS[self.role])
        return packages.plan(PackageSet(self.role, choices["docker"], version, self.vendor(packages, version)))

    def _unit_settings(self) -> str | None:
        lines = ["LimitMEMLOCK=infinity"] if self.unlimited_locked_memory else []
        if self.proxy:
            variables = {"HTTP_PROXY": self.proxy, "HTTPS_PROXY": self.proxy, "NO_PROXY": ",".join(self.no_proxy)}
            lines += [f'Environment="{name}={_unit_text(value)}"' for name, value in variables.items()]
        return "\n".join(["[Service]", *lines, ""]) if lines else None


def _unit_text(value: str) -> str:
    return value.translate({ord("%"): "%%", ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n"})
