"""What one host gets: its roles, and the values that they are given."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils import catalog, versions
from ...module_utils.survey import Survey
from ..cluster import admission, kubeconfig, nodes
from . import suiting
from .fleet import Fleet
from .inventory import Member
from .peers import Peers
from .stack_choice import Choice

LAYER_ROLES = ("ofed", "nvidia_driver", "nvidia_container_toolkit")
NODE_ROLES = {"kubeadm": ["containerd", "kubeadm"], "rke": ["docker", "rke"], "rke2": ["rke2"]}
# The operator's driver container puts its files here.
OPERATOR_DRIVER_ROOT = "/run/nvidia/driver"
# The kubelet and flannel's or Cilium's VXLAN; the API server; and Calico's VXLAN and BGP, which others may run.
NODE_PORTS, API_PORTS, OTHERS_PORTS = ["10250/tcp", "8472/udp"], ["6443/tcp"], ["4789/udp", "179/tcp"]


@dataclass
class HostPlan:
    node_name: str
    is_node: bool
    roles: list[str]
    gpu: bool
    rdma: bool
    host_driver: bool
    joined: bool
    disturb: bool
    taints: list[dict[str, str]]
    variables: dict[str, Any]
    pending: list[str]
    # What it must reach to join.
    endpoints: list[str]
    labels: dict[str, str] = field(default_factory=dict)


def host_names(fleet: Fleet) -> dict[str, str]:
    """Our endpoint is a name in each node's /etc/hosts, so it can be pointed at a load balancer later."""
    cluster = fleet.cluster
    endpoint = cluster.identity.endpoint if cluster else fleet.settings["kubeadm_control_plane_endpoint"]
    if "kubeadm_control_plane_endpoint" in fleet.settings.given or not kubeconfig.is_own_endpoint(endpoint):
        return {}
    live = [node.address for node in cluster.nodes.values() if node.is_control_plane] if cluster else []
    address = next(filter(None, [*live, *(member.node_address for member in fleet.control_planes)]), None)
    return {endpoint.rpartition(":")[0]: address} if address else {}


def shared_variables(fleet: Fleet, kubernetes: str) -> dict[str, Any]:
    identity = fleet.cluster.identity if fleet.cluster else None
    tag = next(tag for span, tag in catalog.PAUSE_TAGS.items() if versions.within(kubernetes, span))
    registry = fleet.settings["kubeadm_cluster_config"].get("imageRepository", "registry.k8s.io")
    subnet = fleet.settings["kubeadm_pod_subnet"]
    if identity and fleet.adding:
        registry, subnet = identity.image_repository or registry, (identity.pod_subnet or "").split(",")[0]
    return {
        "containerd_sandbox_image": f"{registry}/pause:{tag}",
        "kubeadm_host_names": host_names(fleet),
        "kubeadm_peer_versions": [kubernetes],
        "kubeadm_control_plane_endpoint": fleet.settings["kubeadm_control_plane_endpoint"],
        f"{fleet.distribution}_firewall_networks": [subnet] if subnet else [],
        "rke2_release": identity.release if identity else "",
    }


def variables(member: Member, survey: Survey, peers: Peers, fleet: Fleet, choice: Choice) -> dict[str, Any]:
    settings, ports = member.settings, NODE_PORTS + API_PORTS * member.control_plane
    theirs = fleet.adding and not (fleet.cluster and fleet.cluster.is_ours)
    operator_driver = settings["nvidia_driver_source"] == "operator"
    return {
        **{f"{role}_peer_versions": peers.of(role, survey) for role in (*LAYER_ROLES, "containerd")},
        **{f"{role}_unlimited_locked_memory": member.rdma for role in ("containerd", "docker", "rke2")},
        **{name: settings[name] for name in suiting.LAYERS},
        **suiting.runtime(member, fleet, choice),
        "nvidia_container_toolkit_driver_root": OPERATOR_DRIVER_ROOT if operator_driver else None,
        "ofed_subnet_manager": "subnet_managers" in member.groups,
        "nvidia_driver_gpudirect": "auto" if member.rdma else "none",
        f"{fleet.distribution}_firewall_ports": ports + OTHERS_PORTS * theirs,
        "kubeadm_node_name": member.node_name,
        "kubeadm_node_address": member.node_address,
    }


def rke_variables(member: Member, survey: Survey, peers: Peers, review: dict[str, Any]) -> dict[str, Any]:
    """`review` is the result of `rke_preflight`."""
    entry, accepted = review["hosts"].get(member.name, {}), review["docker"]
    return {
        "docker_peer_versions": accepted[:1] or peers.of("docker", survey),
        "docker_version": suiting.docker_version(survey, accepted),
        "rke_user": entry.get("user", "rke"),
        "rke_public_keys": entry.get("public_keys", []),
        "rke_allow_swap": review["allow_swap"],
    }


def make(member: Member, survey: Survey, fleet: Fleet, taints: list[dict[str, str]], names: list[str]) -> HostPlan:
    node = fleet.cluster.nodes.get(member.node_name) if fleet.cluster else None
    disturb = bool(node and node.drained)
    evicting = nodes.evicting(node.resource, taints) if node and not disturb else []
    wanted = [member.rdma or "subnet_managers" in member.groups, member.gpu, member.gpu]
    unfinished = fleet.adding and not (node and node.admission and node.admission.stage != admission.JOINING)
    joined = bool(survey.membership) and not unfinished
    name, _colon, port = fleet.cluster.identity.endpoint.rpartition(":") if fleet.cluster else ("", "", "")
    endpoint = f"{member.settings['kubeadm_host_names'].get(name, name)}:{port}"
    return HostPlan(
        node_name=member.node_name,
        is_node=member.is_node,
        roles=[role for role, has in zip(LAYER_ROLES, wanted) if has] + NODE_ROLES[fleet.distribution] * member.is_node,
        gpu=member.gpu,
        rdma=member.rdma,
        host_driver=member.gpu and member.settings["nvidia_driver_source"] != "operator",
        joined=joined,
        disturb=disturb,
        taints=taints,
        variables={name: member.settings[name] for name in names},
        pending=[f"add the taint {nodes.taint_text(taint)}" for taint in evicting],
        endpoints=[endpoint] * bool(fleet.adding and name and not joined),
    )
