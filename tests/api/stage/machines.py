"""The hosts: what they have, and what the collection's modules would answer there."""

import copy
import tempfile
import uuid
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from plugins.module_utils.nvidia_smi import DriverGpu, DriverReport
from plugins.module_utils.survey import Survey
from tests import fleets
from tests.lab.layout import KUBERNETES
from tests.unit.support import surveyed, with_hardware

DRIVER = "580.126.20"


@cache
def _hardware(profile):
    """Its survey, and the rest of a healthy host's evidence."""
    with tempfile.TemporaryDirectory() as folder:
        host = with_hardware(Path(folder), profile)
        survey = surveyed(host)
        return survey, fleets.healthy_facts(host, survey)


@dataclass
class Machine:
    name: str
    address: str
    survey: Survey
    evidence: dict
    answers_ssh: bool = True
    kubelet_runs: bool = True
    admin_conf: str | None = None
    # In place of what its plugins would offer.
    offers: dict = field(default_factory=dict)
    # By role, the versions that fail to install.
    broken: dict = field(default_factory=dict)
    # What its dry run finds besides the versions.
    problems: list = field(default_factory=list)
    gpu_users: str = ""
    # By a word in a pod's script, what that pod prints here instead.
    prints: dict = field(default_factory=dict)
    checkpoint: dict = field(default_factory=dict)
    # What its MIG manager makes of a layout.
    mig_state: str = "success"
    reboots: int = 0

    @classmethod
    def bare(cls, name, address, profile):
        survey, evidence = copy.deepcopy(_hardware(profile))
        survey.addresses, survey.prefix_lengths = {address: survey.default_interface}, {address: 24}
        survey.boot_id, survey.cgroup_version = str(uuid.uuid4()), 2
        evidence["gpu"]["flavour"] = "proprietary"
        evidence["modules"].append("nvidia_peermem")
        return cls(name, address, survey, evidence)

    def with_runtime(self):
        self.install({"containerd": "2.3.4"})
        return self

    def facts(self):
        return asdict(self.survey)

    def wanted_versions(self, layers):
        """By role."""
        defaults = {"nvidia_driver": DRIVER, "containerd": "2.3.4", "docker": "19.03.15", "kubeadm": KUBERNETES}
        wanted = {}
        for role in defaults.keys() & layers.keys():
            if layers[role].get("source") != "operator":
                version, installed = layers[role]["version"], self.survey.versions.get(role, defaults[role])
                wanted[role] = installed if installed.startswith(version or "") else version
        return wanted

    def dry_run(self, layers, *, disturb):
        wanted = self.wanted_versions(layers)
        changing = [role for role in wanted if self.survey.versions.get(role) != wanted[role]]
        steps = [f"install {role} {wanted[role]}" for role in changing]
        reboot = ["its driver changes"] if "nvidia_driver" in changing else []
        held_back = "it is in a cluster" if self.survey.membership and not disturb else self.gpu_users
        found = {"problems": list(self.problems), "cautions": [], "versions": wanted, "configs": {}}
        found.update(held_back_because=held_back, may_restart=not held_back)
        if held_back:
            return {**found, "steps": [], "reboot": [], "pending": steps + [f"reboot ({why})" for why in reboot]}
        return {**found, "steps": steps, "reboot": reboot, "pending": []}

    def install(self, versions):
        """Returns what failed."""
        for role, version in versions.items():
            if self.broken.get(role) == version:
                return f"{role} {version} does not compile."
        if versions.get("nvidia_driver") not in (None, self.survey.versions.get("nvidia_driver")):
            gpus = [DriverGpu(gpu.pci_address, "GPU", None) for gpu in self.survey.gpus]
            self.survey.driver = DriverReport(versions["nvidia_driver"], gpus)
            self.survey.fabric_manager_active = True
            self.survey.boot_id = str(uuid.uuid4())
            self.reboots += 1
        self.survey.versions.update(versions)
        return None

    def join(self, distribution, authority, node_name):
        self.survey.membership, self.survey.cluster_authority = distribution, authority.strip()
        self.survey.kubelet_name = None if distribution == "rke" else node_name
        self.name = node_name

    def leave(self):
        self.survey.membership, self.survey.cluster_authority, self.survey.kubelet_name = None, "", None
        self.survey.built_cluster, self.admin_conf = None, None

    def power_off(self):
        self.answers_ssh = self.kubelet_runs = False
