"""Mistakes that the inventory, the surveys and the cluster show. Each rule yields (host, cause and fix)."""

import re
from collections import Counter

from ...module_utils import registries, topology, versions
from ...module_utils.kubeadm_config import ClusterSettings, Tuning
from ...module_utils.module import build
from .. import report
from ..cluster import addons
from ..devices import networks
from ..editing.containerd_mirrors import check_mirrors
from .fleet import INVENTORY, SHARED_ADDRESSES, Findings, Fleet, refusal
from .inventory import DNS_NAME, Member
from .machines import Machines
from .settings import ROLE_SPECS, SHARED

CLUSTER_WIDE = [
    *SHARED["cluster"],
    *(name for addon in (*addons.NAMESPACES, "legacy_device_plugin") for name in ROLE_SPECS[addon]),
    *(f"kubeadm_{name}" for name in ("version", *ClusterSettings.__annotations__, *Tuning.__annotations__)),
    *SHARED_ADDRESSES,
]
# Before it, a kubelet takes no drop-ins.
NEW_CLUSTER_FLOOR = "1.30"


def buildable(fleet: Fleet) -> Findings:
    if not versions.within(fleet.settings["kubeadm_version"] or NEW_CLUSTER_FLOOR, f"{NEW_CLUSTER_FLOOR}.."):
        yield (
            INVENTORY,
            f"kubeadm_version is too old for a new cluster. Set it to {NEW_CLUSTER_FLOOR} or newer.",
        )
    if not any("kube_node" in member.groups for member in fleet.members):
        yield INVENTORY, "kube_node is empty, so nothing could run. Add the workers, or the control plane itself."


def groups(fleet: Fleet) -> Findings:
    names = Counter(member.node_name for member in fleet.members)
    for member in fleet.members:
        if "kube_node" not in member.groups and (member.gpu or member.rdma):
            yield member.name, "it is in gpu_nodes or rdma_nodes but takes no workloads. Add it to kube_node."
        if not re.fullmatch(DNS_NAME, member.node_name) or len(member.node_name) > 63:
            yield (
                member.name,
                "this cannot be a node's name. Rename it with up to 63 letters, digits, dots and hyphens.",
            )
        if names[member.node_name] > 1:
            yield member.name, "another host has the same name in lower case. Rename one."


def variables(fleet: Fleet) -> Findings:
    for member in fleet.members:
        found = member.settings.problems + refusal(member.labels) + refusal(member.taints)
        found += refusal(check_mirrors, member.settings["containerd_registry_mirrors"])
        found += refusal(registries.checked, member.settings[registries.VARIABLE])
        for name, role in member.settings["gpufleet_hca_roles"].items():
            if role not in topology.ROLES:
                found.append(
                    f"gpufleet_hca_roles gives {name} the role {role!r}. Use one of: {', '.join(topology.ROLES)}."
                )
        runtime = member.settings["gpufleet_runtime"]
        usable = member.settings.derived["gpufleet_runtime"]
        if runtime != usable:
            found.append(f"gpufleet_runtime is {runtime}, which {fleet.distribution} cannot use. Set it to {usable}.")
        yield from ((member.name, problem) for problem in found)
    shared = fleet.settings
    for name in CLUSTER_WIDE:
        odd = [member.name for member in fleet.members if member.is_node and member.settings[name] != shared[name]]
        if odd and not any(name in problem for member in fleet.members for problem in member.settings.problems):
            yield (
                INVENTORY,
                f"{name} holds for the whole cluster, but differs on {report.listing(odd)}. Set it for all.",
            )


def _wants_functions(member: Member) -> bool:
    given = member.settings[networks.VARIABLE].values()
    return any(isinstance(network, dict) and "type" in network and networks.is_sriov(network) for network in given)


def hardware(fleet: Fleet) -> Findings:
    nodes = fleet.cluster.nodes if fleet.cluster else {}
    for member, survey in fleet.surveyed:
        if member.rdma and survey.is_locked_down and _wants_functions(member):
            cause = "its kernel is locked down, and so the SR-IOV operator cannot set up its HCAs."
            yield member.name, f"{cause} Turn Secure Boot off, or use another type in {networks.VARIABLE}."
        if member.rdma and not survey.compute_hcas and member.node_name not in nodes:
            seen = ", ".join(f"{hca.pci_address} ({hca.role})" for hca in survey.hcas) or "none"
            fix = "Name one in gpufleet_hca_roles, or take the host out of rdma_nodes."
            yield member.name, f"it has no HCA for compute; found: {seen}. {fix}"


def belonging(fleet: Fleet) -> Findings:
    cluster = fleet.cluster
    for member, survey in fleet.surveyed_nodes:
        ours = cluster is not None and survey.cluster_authority == cluster.identity.authority.strip()
        built_here = bool(survey.built_cluster) or survey.unfinished_init
        node = cluster.nodes.get(member.node_name) if cluster else None
        if member.control_plane and (built_here or survey.unfinished_join) and (ours or (built_here and not cluster)):
            continue
        if not cluster and not all(one.survey for one in fleet.control_planes):
            continue  # Nothing tells which cluster is meant, and `_sponsors` says so.
        if (survey.membership or survey.cluster_authority) and not ours:
            fix = "Take it out of the inventory, or remove it from that cluster; it is never reset here."
            yield member.name, f"it belongs to another {survey.membership or fleet.distribution} cluster. {fix}"
        elif node and fleet.adding and not node.admission:
            yield member.name, f"it would become the Node {member.node_name}, which exists. Check its name and address."
        elif node and node.ready and not survey.membership:
            yield member.name, "the cluster has a Ready node of this name, and it is another machine. Rename this one."
        elif member.control_plane and survey.membership:
            cause = "it is a worker of this cluster, or a control plane that site did not make."
            yield member.name, f"{cause} Check its groups, or use remove_node first."
        elif node and node.is_control_plane:
            cause = "it runs the control plane" if survey.membership else "etcd still counts on its old self"
            yield member.name, f"{cause}. Check its groups, or use remove_node first."
    yield from _sponsors(fleet)


def identities(fleet: Fleet) -> Findings:
    """A host of another cluster is left to `belonging`."""
    if fleet.cluster:
        machines = Machines([node.resource for node in fleet.cluster.nodes.values()])
        for member, survey in fleet.surveyed_nodes:
            is_foreign = survey.cluster_authority not in ("", fleet.cluster.identity.authority.strip())
            if not is_foreign and (mistake := machines.mistake(member.node_name, survey)):
                yield member.name, mistake


def _sponsors(fleet: Fleet) -> Findings:
    has_sponsor = bool(fleet.leader.survey and fleet.leader.survey.built_cluster)
    if fleet.cluster and not (
        fleet.adding or fleet.cluster.is_ours or fleet.leader.survey or fleet.leader.has_credentials
    ):
        yield INVENTORY, "the kubeconfig leads to a cluster that site did not build. Use add_gpu_node for that."
    for member in fleet.control_planes:
        if not fleet.cluster and not member.survey:
            yield member.name, "it was not reached, and there is no kubeconfig yet. Include it in the run."
        elif fleet.cluster and member.survey and not (has_sponsor or member.survey.unfinished_init):
            fix = "Include one that does in the run, or check gpufleet_kubeconfig."
            yield member.name, f"the kubeconfig leads to a live cluster that this host does not run. {fix}"


def fixed_settings(fleet: Fleet) -> Findings:
    for member, survey in fleet.surveyed:
        if member.control_plane and survey.built_cluster:
            now = build(ClusterSettings, member.settings.of_role("kubeadm")).digests()
            for name in (name for name, digest in survey.built_cluster["settings"].items() if now.get(name) != digest):
                yield (
                    member.name,
                    f"kubeadm_{name} is not what the cluster was made with, and cannot change. Put it back.",
                )


BUILDING = (buildable,)
ALL = (groups, variables, hardware, belonging, identities, fixed_settings)
