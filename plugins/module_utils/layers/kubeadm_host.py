"""What kubeadm asks of a host: a way to the control plane, and its packages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from .. import catalog, files, occupancy, services, versions
from ..errors import Refusal
from ..files import MARK
from ..host import Host
from ..packages import PackageSet
from ..steps import Plan
from ..systems import System
from .node import NodeLayer, turn_swap_off

# cloud-init writes /etc/hosts afresh from this at every boot, where it is told to manage it.
CLOUD_INIT_HOSTS = "/etc/cloud/templates/hosts.{}.tmpl"


def with_host_names(names: Mapping[str, str], hosts: str) -> str:
    ours = [f"{address} {name} {MARK}" for name, address in names.items()]
    lines = hosts.split("\n")
    if [line for line in lines if line.endswith(MARK)] == ours:
        return hosts
    kept = "\n".join(line for line in lines if not line.endswith(MARK))
    return kept + "\n" * (kept[-1:] not in ("", "\n")) + "".join(f"{line}\n" for line in ours)


@dataclass(frozen=True)
class KubeadmHost(NodeLayer):
    role = "kubeadm"

    host_names: Mapping[str, str] = field(default_factory=dict)

    def plan(self, host: Host) -> Plan:
        steps = self.prepare(host)
        template = CLOUD_INIT_HOSTS.format("debian" if System(host.system).format == "deb" else "redhat")
        for path in ["/etc/hosts", *filter(host.exists, [template])] if self.host_names else []:
            steps += files.edit_file(host, path, partial(with_host_names, self.host_names))
        plan = self._install(host)
        plan.steps = steps + turn_swap_off(host) + plan.steps + services.enable(host, "kubelet", start=False)
        return plan

    def _install(self, host: Host) -> Plan:
        packages = self.packages_of(host)
        names = self.names(packages, self.role)
        installed = packages.version_of(names)
        joined = occupancy.cluster_membership(host)
        if joined and installed and not versions.matches(installed, self.version):
            raise Refusal(
                f"it runs Kubernetes {versions.upstream(installed)}, and changing a node's version is not supported. "
                f'Set kubeadm_version: "{versions.series(installed)}", or leave it out.'
            )
        # Packages that were lying on a new host give way to the cluster's version.
        keep = installed if joined or not self.peer_versions else None
        version = self.choose(keep, catalog.DEFAULT_VERSIONS["kubernetes"])
        vendor = self.vendor(packages, version)
        return packages.plan(PackageSet(self.role, names, version, vendor, family=catalog.FAMILIES[self.role]))
