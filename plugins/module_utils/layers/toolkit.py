"""The NVIDIA container toolkit's packages."""

from __future__ import annotations

from dataclasses import dataclass

from .. import catalog, versions
from ..host import Host
from ..packages import Packages, PackageSet
from ..steps import Plan
from .base import Layer


@dataclass(frozen=True)
class Toolkit(Layer):
    role = "nvidia_container_toolkit"

    def plan(self, host: Host) -> Plan:
        if self.source == "operator":
            return Plan()
        packages = Packages(host)
        names = catalog.PACKAGES[self.role]
        installed = packages.version_of(names)
        if self.source == "preinstalled":
            self.require_preinstalled(installed)
            return Plan(version=versions.upstream(installed or ""))
        safe_peers = [peer for peer in self.peer_versions if versions.within(peer, f"{catalog.TOOLKIT_FLOOR}..")]
        version = versions.choose(self.version, installed, safe_peers, catalog.DEFAULT_VERSIONS[self.role])
        return packages.plan(PackageSet(self.role, names, version, self.vendor(packages, version)))
