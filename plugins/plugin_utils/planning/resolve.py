"""From the inventory, the surveys and the cluster to the values that the roles are given. Nothing here does I/O."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from ...module_utils import catalog, versions
from ...module_utils.survey import Survey
from ..cluster import nodes
from ..cluster.kubeconfig import OWN_ENDPOINT
from . import rules, source_rules
from .fleet import INVENTORY, Fleet, refusal
from .inventory import Member
from .settings import SHARED

HOST_ROLES = ("ofed", "nvidia_driver", "nvidia_container_toolkit", "containerd", "kubeadm")
# The operator's driver container puts its files here.
OPERATOR_DRIVER_ROOT = "/run/nvidia/driver"
# The kubelet and flannel's VXLAN; and the API server.
NODE_PORTS, API_PORTS = ["10250/tcp", "8472/udp"], ["6443/tcp"]


@dataclass
class HostPlan:
    node_name: str
    roles: list[str]
    gpu: bool
    rdma: bool
    joined: bool
    disturb: bool
    labels: dict[str, str]
    taints: list[dict[str, str]]
    variables: dict[str, Any]
    pending: list[str]


@dataclass
class Plan:
    """Ansible prints this at -v, so it holds nothing that users may put secrets in."""

    addons: list[str] = field(default_factory=list)
    kubernetes_version: str = ""
    disturb_addons: bool = False
    variables: dict[str, Any] = field(default_factory=dict)
    hosts: dict[str, HostPlan] = field(default_factory=dict)
    problems: dict[str, list[str]] = field(default_factory=dict)
    cautions: dict[str, list[str]] = field(default_factory=dict)


class Peers:
    """The versions that the fleet already runs, commonest first."""

    def __init__(self, fleet: Fleet) -> None:
        known = {name: node.record for name, node in fleet.cluster.nodes.items()} if fleet.cluster else {}
        seen = {name: (record.kind, record.versions) for name, record in known.items() if record}
        seen.update({member.node_name: (survey.hardware_kind, survey.versions) for member, survey in fleet.surveyed})
        self.counts: dict[tuple[str, str | None], Counter[str]] = defaultdict(Counter)
        for kind, installed in seen.values():
            for role, version in installed.items():
                self.counts[role, kind][version] += 1
                self.counts[role, None][version] += 1

    def of(self, role: str, survey: Survey) -> list[str]:
        ranked = [self.counts[role, kind].most_common() for kind in (survey.hardware_kind, None)]
        return list(dict.fromkeys(version for ranking in ranked for version, _count in ranking))


def resolve(fleet: Fleet, forks: int) -> Plan:
    plan, cluster, settings = Plan(), fleet.cluster, fleet.settings
    endpoint = OWN_ENDPOINT.format(name=settings["kubeadm_cluster_name"])
    for member in fleet.members:
        member.settings.derived["kubeadm_control_plane_endpoint"] = endpoint
    for rule in (*rules.ALL, *source_rules.ALL):
        for host, problem in rule(fleet):
            plan.problems.setdefault(host, []).append(problem)
    plan.cautions = _warnings(fleet, forks)

    leader = fleet.leader.survey or Survey()
    installed = cluster.version if cluster else leader.versions.get("kubeadm")
    default = catalog.DEFAULT_VERSIONS["kubernetes"]
    plan.kubernetes_version = versions.choose(settings["kubeadm_version"], installed, [], default) or default
    gpu_nodes = [member for member in fleet.members if member.gpu]
    plan.addons = ["flannel", *["gpu_operator"] * bool(gpu_nodes)]
    plan.addons += ["network_operator"] * any(member.rdma for member in fleet.members)
    nodes_now = cluster.nodes.values() if cluster else []
    equipped = [node for node in nodes_now if node.record and (node.record.gpus or node.record.hcas)]
    plan.disturb_addons = all(node.drained for node in equipped)
    settings.derived.update(_addon_variables(fleet, gpu_nodes))
    public = [name for name in SHARED["cluster"] if name != "gpufleet_kubeconfig"]
    plan.variables = {name: settings[name] for name in [*settings.derived, *public]}

    peers, host_names = Peers(fleet), _host_names(fleet)
    for member, survey in fleet.surveyed:
        derived = _host_variables(member, survey, peers, plan.kubernetes_version, fleet)
        derived.update(kubeadm_host_names=host_names, kubeadm_peer_versions=[plan.kubernetes_version])
        member.settings.derived.update(derived)
        plan.hosts[member.name] = _host_plan(member, survey, fleet, [*derived, "kubeadm_control_plane_endpoint"])
    return plan


def _warnings(fleet: Fleet, forks: int) -> dict[str, list[str]]:
    warnings = {member.name: list(member.settings.warnings) for member in fleet.members}
    count = len(fleet.surveyed)
    if count > 2 * forks:
        waves = math.ceil(count / forks)
        warnings[INVENTORY] = [
            f"{forks} forks take {count} hosts in {waves} waves. Run with --forks {min(count, 100)}."
        ]
    for member, survey in fleet.surveyed:
        if survey.gpus and not member.gpu:
            warnings[member.name].append("it has NVIDIA GPUs, which stay unused. Add it to gpu_nodes to use them.")
        known = {name for hca in survey.hcas for name in (hca.pci_address, hca.name, *hca.netdevs)}
        for name in sorted(set(member.settings["gpufleet_hca_roles"]) - known) if member.rdma else []:
            warnings[member.name].append(f"gpufleet_hca_roles names {name}, which it does not have at present.")
    return {host: found for host, found in warnings.items() if found}


def _taints(member: Member) -> list[dict[str, str]]:
    return [] if refusal(member.taints) else member.taints()


def _addon_variables(fleet: Fleet, gpu_nodes: list[Member]) -> dict[str, Any]:
    cluster = fleet.cluster
    keys = {taint["key"] for member in fleet.members for taint in _taints(member)}
    keys.update(key for node in (cluster.nodes.values() if cluster else []) for key in node.taint_keys)
    # NFD stays where it is: moving it would take every node's labels away for a while.
    nfd = (cluster and cluster.nfd_owner) or ("gpu_operator" if gpu_nodes else "network_operator")
    gpu = (gpu_nodes or fleet.members)[0].settings
    return {
        "flannel_pod_subnet": cluster.pod_subnet if cluster else fleet.settings["kubeadm_pod_subnet"],
        "gpu_operator_owns_driver": gpu["nvidia_driver_source"] == "operator",
        "gpu_operator_owns_toolkit": gpu["nvidia_container_toolkit_source"] == "operator",
        "gpu_operator_driver_version": gpu["nvidia_driver_version"],
        "gpu_operator_owns_nfd": nfd == "gpu_operator",
        "gpu_operator_tolerated_taints": sorted(keys),
        "network_operator_owns_driver": any(
            one.rdma and one.settings["ofed_source"] == "operator" for one in fleet.members
        ),
        "network_operator_owns_nfd": nfd == "network_operator",
        "network_operator_tolerated_taints": sorted(keys),
    }


def _host_names(fleet: Fleet) -> dict[str, str]:
    """Our endpoint is a name in each node's /etc/hosts, so it can be pointed at a load balancer later."""
    if "kubeadm_control_plane_endpoint" in fleet.settings.given:
        return {}
    cluster = fleet.cluster
    live = [node.address for node in cluster.nodes.values() if node.is_control_plane] if cluster else []
    address = next(filter(None, [*live, *(member.node_address for member in fleet.control_planes)]), None)
    endpoint = cluster.endpoint if cluster else fleet.settings["kubeadm_control_plane_endpoint"]
    return {endpoint.rpartition(":")[0]: address} if address else {}


def _host_variables(member: Member, survey: Survey, peers: Peers, kubernetes: str, fleet: Fleet) -> dict[str, Any]:
    tag = next(tag for span, tag in catalog.PAUSE_TAGS.items() if versions.within(kubernetes, span))
    registry = fleet.settings["kubeadm_cluster_config"].get("imageRepository", "registry.k8s.io")
    host_toolkit = member.gpu and member.settings["nvidia_container_toolkit_source"] != "operator"
    operator_driver = member.settings["nvidia_driver_source"] == "operator"
    return {
        **{f"{role}_peer_versions": peers.of(role, survey) for role in HOST_ROLES},
        "nvidia_container_toolkit_driver_root": OPERATOR_DRIVER_ROOT if operator_driver else None,
        "containerd_nvidia_runtime": "secondary" if host_toolkit else "keep",
        "containerd_unlimited_locked_memory": member.rdma,
        "containerd_sandbox_image": f"{registry}/pause:{tag}",
        "ofed_subnet_manager": "subnet_managers" in member.groups,
        "nvidia_driver_gpudirect": "auto" if member.rdma else "none",
        "kubeadm_firewall_ports": NODE_PORTS + API_PORTS * member.control_plane,
        "kubeadm_firewall_networks": [fleet.settings["kubeadm_pod_subnet"]],
        "kubeadm_node_name": member.node_name,
        "kubeadm_node_address": member.node_address,
    }


def _host_plan(member: Member, survey: Survey, fleet: Fleet, names: list[str]) -> HostPlan:
    node = fleet.cluster.nodes.get(member.node_name) if fleet.cluster else None
    disturb, taints = bool(node and node.drained), _taints(member)
    evicting = nodes.evicting(node.resource, taints) if node and not disturb else []
    needs_stack = member.rdma or "subnet_managers" in member.groups
    wanted = {"ofed": needs_stack, "nvidia_driver": member.gpu, "nvidia_container_toolkit": member.gpu}
    return HostPlan(
        node_name=member.node_name,
        roles=[role for role in HOST_ROLES if wanted.get(role, member.is_node)],
        gpu=member.gpu,
        rdma=member.rdma,
        joined=bool(survey.membership),
        disturb=disturb,
        labels={} if refusal(member.labels) else member.labels(),
        taints=taints,
        variables={name: member.settings[name] for name in names},
        pending=[f"add the taint {nodes.taint_text(taint)}" for taint in evicting],
    )
