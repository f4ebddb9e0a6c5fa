"""Mistakes in adding hosts to a cluster that exists."""

import os

from ...module_utils import catalog, versions
from .fleet import INVENTORY, Findings, Fleet

# Older kubeadm packages are gone from the vendor's repository, and older RKE2 takes no expiring tokens.
FLOORS = {"kubeadm": "1.24", "rke2": "1.27"}
CGROUP_V2_KUBELETS = "1.19.."


def age(fleet: Fleet) -> Findings:
    floor = FLOORS.get(fleet.distribution, "")
    if fleet.cluster and not versions.within(fleet.cluster.version, f"{floor}.."):
        yield INVENTORY, f"the cluster runs Kubernetes {fleet.cluster.version}. Upgrade it to {floor} or newer first."


def cgroups(fleet: Fleet) -> Findings:
    if fleet.cluster and not versions.within(fleet.cluster.version, CGROUP_V2_KUBELETS):
        for member, survey in fleet.surveyed:
            if survey.cgroup_version == 2:
                cause = f"it has cgroup v2, on which the kubelet of Kubernetes {fleet.cluster.version} cannot start."
                fix = "Boot it with systemd.unified_cgroup_hierarchy=0, or upgrade the cluster to 1.19 first."
                yield member.name, f"{cause} {fix}"


def rke2_artifacts(fleet: Fleet) -> Findings:
    for member, survey in fleet.surveyed:
        folder = member.settings["rke2_artifacts"]
        known = catalog.ARCHITECTURES.get(survey.system["architecture"])
        if fleet.distribution == "rke2" and folder and known and not survey.membership:
            for name in (f"rke2.linux-{known['deb_arch']}.tar.gz", f"sha256sum-{known['deb_arch']}.txt"):
                if not os.path.isfile(os.path.join(folder, name)):
                    yield member.name, f"rke2_artifacts has no {name}. Put it in {folder} on the controller."


ALL = (age, cgroups, rke2_artifacts)
