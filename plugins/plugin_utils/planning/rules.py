"""Mistakes that the inventory, the surveys and the cluster show. Each rule yields (host, cause and fix)."""

from __future__ import annotations

import ipaddress
import re
from collections import Counter

from ...module_utils import topology, versions
from ...module_utils.errors import Refusal
from ...module_utils.kubeadm import ClusterSettings
from ...module_utils.module import build
from .. import report
from ..cluster import addons, rdma_pools
from ..cluster.records import Record
from ..editing.containerd_mirrors import check_mirrors
from .fleet import INVENTORY, Findings, Fleet, refusal
from .settings import ROLE_SPECS, SHARED

CLUSTER_WIDE = [
    *SHARED["cluster"],
    *(name for addon in (*addons.NAMESPACES, "legacy_device_plugin") for name in ROLE_SPECS[addon]),
    *(f"kubeadm_{name}" for name in ("version", *ClusterSettings.__annotations__)),
]
NEW_CLUSTER_FLOOR = "1.31"
DNS_NAME = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*"


def buildable(fleet: Fleet) -> Findings:
    if not versions.within(fleet.settings["kubeadm_version"] or NEW_CLUSTER_FLOOR, f"{NEW_CLUSTER_FLOOR}.."):
        yield (
            INVENTORY,
            f"a new cluster needs kubeadm's v1beta4 config. Set kubeadm_version to {NEW_CLUSTER_FLOOR} or newer.",
        )
    if len(fleet.control_planes) != 1:
        yield INVENTORY, f"kube_control_plane has {len(fleet.control_planes)} hosts. Put exactly one in it."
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
        for name, role in member.settings["gpufleet_hca_roles"].items():
            if role not in topology.ROLES:
                found.append(
                    f"gpufleet_hca_roles gives {name} the role {role!r}. Use one of: {', '.join(topology.ROLES)}."
                )
        runtime, usable = member.settings["gpufleet_runtime"], member.settings.derived["gpufleet_runtime"]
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


def networks(fleet: Fleet) -> Findings:
    subnets = {}
    for name in () if fleet.adding else ("kubeadm_pod_subnet", "kubeadm_service_subnet"):
        try:
            subnets[name] = ipaddress.IPv4Network(fleet.settings[name])
        except ValueError as error:
            yield INVENTORY, f"{name} is not an IPv4 network ({error}). Write it like 10.244.0.0/16."
    if len(subnets) == 2 and ipaddress.IPv4Network.overlaps(*subnets.values()):
        yield INVENTORY, "kubeadm_pod_subnet and kubeadm_service_subnet overlap. Change one."
    if not re.fullmatch(DNS_NAME, fleet.settings["kubeadm_cluster_name"]):
        yield INVENTORY, "kubeadm_cluster_name cannot be part of a DNS name. Use a-z, 0-9 and hyphens."
    if not re.fullmatch(rf"({DNS_NAME}(:\d+)?)?", fleet.settings["kubeadm_control_plane_endpoint"] or ""):
        yield INVENTORY, "kubeadm_control_plane_endpoint is not a name and port. Write it like api.example.com:6443."
    addresses = Counter(member.node_address for member, _survey in fleet.surveyed_nodes)
    for member, survey in fleet.surveyed_nodes:
        address = member.node_address
        if not survey.default_interface and not fleet.settings["flannel_values"] and not fleet.adding:
            yield member.name, "it has no default route, which flannel follows. Add one."
        elif address not in survey.addresses:
            yield (
                member.name,
                f"it has no address {address}. Set kubeadm_node_address to one of {', '.join(survey.addresses)}.",
            )
        elif addresses[address] > 1:
            yield (
                member.name,
                f"another host has the address {address} too. Check ansible_host and kubeadm_node_address.",
            )
        else:
            for name in (name for name, subnet in subnets.items() if ipaddress.ip_address(address) in subnet):
                yield member.name, f"its address {address} is inside {name}. Choose another network for that."


def hardware(fleet: Fleet) -> Findings:
    nodes = fleet.cluster.nodes if fleet.cluster else {}
    for member, survey in fleet.surveyed:
        if member.rdma and not survey.compute_hcas and member.node_name not in nodes:
            seen = ", ".join(f"{hca.pci_address} ({hca.role})" for hca in survey.hcas) or "none"
            fix = "Name one in gpufleet_hca_roles, or take the host out of rdma_nodes."
            yield member.name, f"it has no HCA for compute; found: {seen}. {fix}"


def pools(fleet: Fleet) -> Findings:
    try:
        wanted = rdma_pools.user_pools(fleet.settings["network_operator_policy"])
    except Refusal as problem:
        yield INVENTORY, str(problem)
        return
    theirs = any(member.rdma and member.settings["ofed_source"] == "operator" for member in fleet.members)
    if fleet.settings["network_operator_policy"].get("ofedDriver") and not theirs:
        yield INVENTORY, "network_operator_policy has an ofedDriver beside the hosts' stack. Set ofed_source: operator."
    if fleet.settings["network_operator_shares"] < 1:
        yield INVENTORY, "network_operator_shares is below 1, so no pod could use RDMA. Raise it."
    # A new host's interfaces get their names only with its RDMA stack; the policy's own task checks those.
    settled = {
        member.name: Record.of(survey, gpu=False, rdma=True)
        for member, survey in fleet.surveyed
        if member.rdma and survey.membership
    }
    for host, problems in rdma_pools.replay(wanted, settled, generated=False).items() if wanted is not None else []:
        yield from ((host, problem) for problem in problems)


def belonging(fleet: Fleet) -> Findings:
    cluster = fleet.cluster
    for member, survey in fleet.surveyed_nodes:
        ours = cluster is not None and survey.cluster_authority == cluster.identity.authority.strip()
        built_here = bool(survey.built_cluster) or survey.unfinished_init
        node = cluster.nodes.get(member.node_name) if cluster else None
        if member.control_plane and built_here and (ours or not cluster):
            continue
        if (survey.membership or survey.cluster_authority) and (not ours or member.control_plane):
            fix = "Take it out of the inventory, or remove it from that cluster; it is never reset here."
            yield member.name, f"it belongs to another {survey.membership or fleet.distribution} cluster. {fix}"
        elif member.control_plane and cluster:
            yield (
                member.name,
                "the kubeconfig leads to a live cluster that this host is not in. Check gpufleet_kubeconfig.",
            )
        elif node and fleet.adding and not node.admission:
            yield member.name, f"it would become the Node {member.node_name}, which exists. Check its name and address."
        elif node and node.ready and not survey.membership:
            yield member.name, "the cluster has a Ready node of this name, and it is another machine. Rename this one."
    for member in fleet.control_planes:
        if not cluster and not member.survey:
            yield member.name, "it was not reached, and there is no kubeconfig yet. Include it in the run."


def fixed_settings(fleet: Fleet) -> Findings:
    cluster, wanted = fleet.cluster, fleet.settings["kubeadm_version"]
    if cluster and not versions.matches(cluster.version, wanted):
        fix = f'Set kubeadm_version: "{versions.series(cluster.version)}", or leave it out.'
        yield INVENTORY, f"the cluster runs Kubernetes {cluster.version}, and changing that is not supported. {fix}"
    for member, survey in fleet.surveyed:
        if member.control_plane and survey.built_cluster:
            now = build(ClusterSettings, member.settings.of_role("kubeadm")).digests()
            for name in (name for name, digest in survey.built_cluster["settings"].items() if now.get(name) != digest):
                yield (
                    member.name,
                    f"kubeadm_{name} is not what the cluster was made with, and cannot change. Put it back.",
                )


BUILDING = (buildable,)
ALL = (groups, variables, networks, hardware, pools, belonging, fixed_settings)
