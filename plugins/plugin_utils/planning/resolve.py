"""From the inventory, the surveys and the cluster to the values that the roles are given. Nothing here does I/O."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils import catalog, versions
from ...module_utils.errors import Refusal
from ...module_utils.survey import Survey
from ..cluster import addons, records
from ..cluster.kubeconfig import OWN_ENDPOINT
from ..devices import networks, sharing
from ..devices.fabric import Fabric, Wishes
from ..upgrading import gates
from . import (
    address_rules,
    gpu_plan,
    host_plan,
    join_rules,
    rdma_rules,
    rdma_source,
    rules,
    source_rules,
    stack_choice,
    suiting,
    tuning_rules,
    upgrade_rules,
)
from .fleet import INVENTORY, Fleet, refusal
from .host_plan import HostPlan
from .inventory import Member
from .peers import Peers
from .settings import SHARED
from .stack_choice import Choice


@dataclass
class Plan:
    """Ansible prints this at -v, so it holds nothing that users may put secrets in."""

    adding: bool = False
    is_ours: bool = True
    # The control plane that makes the cluster, saves its kubeconfig and lets others in.
    leader: str = ""
    shared_address: str | None = None
    addons: list[str] = field(default_factory=list)
    gpu_addon: str | None = None
    awaits_pod_network: bool = False
    precreates_nodes: bool = False
    joins_control_planes: bool = False
    kubernetes_version: str = ""
    changes_kubernetes: bool = False
    disturb_addons: bool = False
    # What the add-ons' releases are to get, or must wait for.
    addon_steps: list[str] = field(default_factory=list)
    pending_addons: list[str] = field(default_factory=list)
    # The operators whose new pods must reach each node only once it is drained.
    gates: list[str] = field(default_factory=list)
    cluster_version: str | None = None
    gpus_by_cdi: bool = True
    # What a GPU pod must name.
    runtime_class: str | None = None
    plugin_namespaces: list[str] = field(default_factory=list)
    extends_pools: bool = False
    accepted_docker: list[str] = field(default_factory=list)
    variables: dict[str, Any] = field(default_factory=dict)
    hosts: dict[str, HostPlan] = field(default_factory=dict)
    # By host, the Nodes of those that are outside the limit or were not reached.
    unsurveyed: dict[str, str] = field(default_factory=dict)
    problems: dict[str, list[str]] = field(default_factory=dict)
    cautions: dict[str, list[str]] = field(default_factory=dict)

    def refuse(self, host: str, *problems: str) -> None:
        for problem in problems:
            self.problems.setdefault(host, []).append(problem)


def resolve(fleet: Fleet, forks: int, rke: Mapping[str, Any] | None = None) -> Plan:
    """`rke` is the result of `rke_preflight`."""
    plan = Plan(fleet.adding)
    cluster = fleet.cluster
    settings = fleet.settings
    for member in fleet.members:
        member.known_at = (
            cluster.nodes[member.node_name].address if cluster and member.node_name in cluster.nodes else None
        )
        member.settings.derived.update(
            kubeadm_control_plane_endpoint=OWN_ENDPOINT.format(name=settings["kubeadm_cluster_name"]),
            gpufleet_runtime="docker" if fleet.distribution == "rke" else "containerd",
        )
    installed = cluster.version if cluster else (fleet.leader.survey or Survey()).versions.get("kubeadm")
    default = catalog.DEFAULT_VERSIONS["kubernetes"]
    plan.kubernetes_version = versions.choose(settings["kubeadm_version"], installed, [], default) or default
    choice = stack_choice.choose(fleet, plan.kubernetes_version)
    _take_over(choice, plan, fleet)
    for member, survey in fleet.surveyed:
        member.settings.derived.update(suiting.sources(member, survey, choice))
    rdma_sources = rdma_source.choose(fleet)
    for member in fleet.members:
        if member.name in rdma_sources:
            member.settings.derived["ofed_source"] = rdma_sources[member.name].source
    general = (
        *rules.ALL,
        *address_rules.ALL,
        *tuning_rules.ALL,
        *rdma_rules.ALL,
        *upgrade_rules.ALL,
        *source_rules.of(choice),
    )
    for rule in (*(join_rules.ALL if fleet.adding else rules.BUILDING), *general):
        for host, problem in rule(fleet):
            plan.refuse(host, problem)
    if rke:
        for host, problems in rke["problems"].items():
            plan.refuse(host, *problems)
    plan.cautions = _warnings(fleet, choice, forks)
    plan.accepted_docker = rke["docker"] if rke else []

    derived = _addon_variables(fleet, choice)
    settings.derived.update(derived)
    public = [name for name in SHARED["cluster"] if name not in ("gpufleet_kubeconfig", "gpufleet_registries")]
    plan.variables = {name: settings[name] for name in [*derived, *public]}
    _plan_hosts(plan, fleet, choice, rke)
    for host, rdma_choice in rdma_sources.items():
        plan.hosts[host].notes += rdma_choice.notes
    settings.derived.update(_foreseen(plan, fleet))
    plan.precreates_nodes = not rke if fleet.adding else any(entry.annotations for entry in plan.hosts.values())
    joiners = [plan.hosts.get(member.name) for member in fleet.control_planes if member is not fleet.leader]
    plan.joins_control_planes = any(entry and not entry.joined for entry in joiners)
    return plan


def _take_over(choice: Choice, plan: Plan, fleet: Fleet) -> None:
    stack = choice.gpu
    nodes = fleet.cluster.nodes.values() if fleet.cluster else []
    plan.addons, plan.gpus_by_cdi = choice.addons, stack.by_cdi
    plan.runtime_class = None if stack.by_cdi else stack.runtime_class
    plan.plugin_namespaces = sorted({agent.namespace for agent in (*stack.agents, *choice.rdma)} - {""})
    plan.extends_pools = any(member.rdma for member in fleet.members) and "network_operator" not in choice.addons
    plan.disturb_addons = all(node.drained for node in nodes if node.record and (node.record.gpus or node.record.hcas))
    plan.unsurveyed = {
        member.name: member.node_name for member in fleet.members if member.is_node and not member.survey
    }
    plan.leader = fleet.leader.name
    plan.shared_address = fleet.shared_address
    plan.gpu_addon = choice.gpu_addon
    plan.is_ours = not fleet.adding or bool(fleet.cluster and fleet.cluster.is_ours)
    plan.awaits_pod_network = not fleet.adding and host_plan.pod_network(fleet, choice) == "none"
    plan.cluster_version = fleet.cluster.version if fleet.cluster else None
    plan.changes_kubernetes = upgrade_rules.control_plane_lags(fleet)
    plan.refuse(INVENTORY, *choice.problems)


def _plan_hosts(plan: Plan, fleet: Fleet, choice: Choice, rke: Mapping[str, Any] | None) -> None:
    peers = Peers(fleet)
    shared = host_plan.shared_variables(fleet, plan.kubernetes_version)
    installed = fleet.cluster.addon_versions.get(str(choice.gpu_addon)) if fleet.cluster else None
    for member, survey in fleet.surveyed:
        derived = {**shared, **host_plan.variables(member, survey, peers, fleet, choice)}
        derived.update(host_plan.rke_variables(member, survey, peers, dict(rke)) if rke else {})
        member.settings.derived.update(derived)
        entry = plan.hosts[member.name] = host_plan.make(member, survey, fleet, _taints(member), list(derived))
        if plan.changes_kubernetes and entry.is_node and (entry.disturb or not entry.joined):
            entry.disturb = False
            entry.pending.append(f"join, once upgrade has brought the cluster to Kubernetes {plan.kubernetes_version}")
        typed_taints = rke["hosts"].get(member.name, {}).get("taints", []) if rke else []
        try:
            entry.labels = suiting.labels(member, survey, fleet, choice, entry.taints + typed_taints)
            entry.annotations = host_plan.early_annotations(member, survey, fleet, choice)
            if member.gpu:
                entry.gpus = gpu_plan.make(member, survey, choice.gpu_addon, installed)
            if member.rdma:
                entry.rdma_wishes = _rdma_wishes(member, fleet, choice)
        except Refusal as problem:
            plan.refuse(member.name, str(problem))


def _rdma_wishes(member: Member, fleet: Fleet, choice: Choice) -> Wishes | None:
    if "network_operator" in choice.addons or (
        fleet.cluster and records.read(fleet.cluster.nic_policy, records.OPTIONS)
    ):
        return rdma_rules.wishes(member.settings)
    for name in (*rdma_rules.POOL_VARIABLES, networks.VARIABLE):
        if member.settings[name]:
            raise Refusal(f"{name} is set, but the cluster's RDMA stack is not this playbook's to change. Remove it.")
    return None


def _foreseen(plan: Plan, fleet: Fleet) -> dict[str, Any]:
    """What the Nodes' records will give the charts, so that an unchanged release is known for one."""
    planned = {entry.node_name: entry for entry in plan.hosts.values()}
    others = (
        [node.resource for name, node in fleet.cluster.nodes.items() if name not in planned] if fleet.cluster else []
    )
    shared = {node["metadata"]["name"]: sharing.Sharing.on(node) or sharing.Sharing() for node in others}
    shared.update({name: entry.gpus.sharing for name, entry in planned.items()})
    layouts: list[Fabric | Wishes] = [
        *filter(None, map(Fabric.on, others)),
        *filter(None, (entry.rdma_wishes for entry in planned.values())),
    ]
    return {
        f"{plan.gpu_addon}_config_maps": list(sharing.config_maps(shared, str(plan.gpu_addon))),
        f"{plan.gpu_addon}_gated": any(
            gates.holds_gpu_stack(node.resource) for node in (fleet.cluster.nodes.values() if fleet.cluster else [])
        ),
        "network_operator_sriov": any(networks.is_sriov(one) for layout in layouts for one in layout.networks.values()),
    }


def _warnings(fleet: Fleet, choice: Choice, forks: int) -> dict[str, list[str]]:
    warnings = {INVENTORY: choice.cautions, **{member.name: list(member.settings.warnings) for member in fleet.members}}
    count = len(fleet.surveyed)
    if count > 2 * forks:
        waves = math.ceil(count / forks)
        warnings[INVENTORY].append(
            f"{forks} forks take {count} hosts in {waves} waves. Run with --forks {min(count, 100)}."
        )
    if len(fleet.control_planes) in (2, 4, 6):
        warnings[INVENTORY].append("an even number of control planes survives no more losses than one fewer. Add one.")
    for host, caution, stops in rdma_rules.roce(fleet):
        if not stops:
            warnings[host].append(caution)
    for member, survey in fleet.surveyed:
        if member.gpu and not choice.gpu.isolates:
            warnings[member.name].append(
                f"{choice.gpu.title} needs a runtime that gives its GPUs to any pod that sets NVIDIA_VISIBLE_DEVICES."
            )
        if survey.gpus and not member.gpu:
            warnings[member.name].append("it has NVIDIA GPUs, which stay unused. Add it to gpu_nodes to use them.")
        known = {name for hca in survey.hcas for name in (hca.pci_address, hca.name, *hca.netdevs)}
        if member.rdma:
            for name in sorted(set(member.settings["gpufleet_hca_roles"]) - known):
                warnings[member.name].append(f"gpufleet_hca_roles names {name}, which it does not have at present.")
    return {host: found for host, found in warnings.items() if found}


def _taints(member: Member) -> list[dict[str, str]]:
    return [] if refusal(member.taints) else member.taints()


def _addon_variables(fleet: Fleet, choice: Choice) -> dict[str, Any]:
    cluster = fleet.cluster
    keys = {taint["key"] for member in fleet.members for taint in _taints(member)}
    keys.update(key for node in (cluster.nodes.values() if cluster else []) for key in node.taint_keys)
    gpu = next((member for member in fleet.members if member.gpu), fleet.leader).settings
    subnet = cluster.identity.pod_subnet if cluster else fleet.settings["kubeadm_pod_subnet"]
    peermem = "operator" if gpu["ofed_source"] == "operator" else "host"
    return {
        **{
            f"{addon}_owns_nfd": choice.nfd_owner == addon
            for addon in ("gpu_operator", "network_operator", "device_plugin")
        },
        "flannel_pod_subnet": subnet,
        "calico_pod_subnet": subnet,
        "calico_tolerated_taints": sorted(keys),
        "gpu_operator_driver_modules": gpu["nvidia_driver_modules"],
        "gpu_operator_peermem": peermem if gpu.given.get("nvidia_driver_gpudirect") == "peermem" else "none",
        "gpu_operator_toolkit_version": gpu["nvidia_container_toolkit_version"],
        "gpu_operator_owns_driver": gpu["nvidia_driver_source"] == "operator",
        "gpu_operator_owns_toolkit": gpu["nvidia_container_toolkit_source"] == "operator",
        "gpu_operator_driver_version": gpu["nvidia_driver_version"],
        "gpu_operator_containerd_socket": addons.RKE2_SOCKET if fleet.distribution == "rke2" else None,
        "gpu_operator_tolerated_taints": sorted(keys),
        "device_plugin_list_strategy": fleet.settings["device_plugin_list_strategy"],
        "legacy_device_plugin_namespace": addons.NAMESPACES[
            "gpu_operator" if choice.gpu.is_operator else "device_plugin"
        ],
        "network_operator_owns_driver": any(
            one.rdma and one.settings["ofed_source"] == "operator" for one in fleet.members
        ),
        "network_operator_tolerated_taints": sorted(keys),
    }
