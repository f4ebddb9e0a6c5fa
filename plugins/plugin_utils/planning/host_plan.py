"""What one host gets: its roles, and the values that they are given."""

from dataclasses import dataclass, field
from typing import Any

from ...module_utils import catalog, versions
from ...module_utils.survey import Survey
from ..cluster import admission, nodes
from ..devices.fabric import Wishes
from ..upgrading import gates, progress
from . import suiting
from .fleet import Fleet
from .gpu_plan import GpuPlan
from .inventory import Member
from .peers import Peers
from .stack_choice import Choice

LAYER_ROLES = ("ofed", "nvidia_driver", "nvidia_container_toolkit")
NODE_ROLES = {"kubeadm": ["containerd", "kubeadm"], "rke": ["docker", "rke"], "rke2": ["rke2"]}
# The operator's driver container puts its files here.
OPERATOR_DRIVER_ROOT = "/run/nvidia/driver"
KUBELET_PORTS, API_PORTS, ETCD_PORTS = ["10250/tcp"], ["6443/tcp"], ["2379/tcp", "2380/tcp"]
# Each one's VXLAN, and Calico's Typha and Cilium's health checks. Others' clusters may run any of them, or BGP.
NETWORK_PORTS = {"flannel": ["8472/udp"], "calico": ["4789/udp", "5473/tcp"], "cilium": ["8472/udp", "4240/tcp"]}
OTHERS_PORTS = ["8472/udp", "4789/udp", "179/tcp"]


@dataclass
class HostPlan:
    node_name: str
    is_node: bool
    control_plane: bool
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
    management_addresses: list[str] = field(default_factory=list)
    # What was chosen for it, and why.
    notes: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    # What its Node needs before the pod network starts there.
    annotations: dict[str, str] = field(default_factory=dict)
    gpus: GpuPlan = field(default_factory=GpuPlan)
    rdma_wishes: Wishes | None = None


def host_names(fleet: Fleet) -> dict[str, str]:
    """Our endpoint is a name in each node's /etc/hosts, so it can be pointed at a load balancer later."""
    cluster = fleet.cluster
    endpoint = cluster.identity.endpoint if cluster else fleet.settings["kubeadm_control_plane_endpoint"]
    if not fleet.has_own_endpoint:
        return {}
    live = [node.address for node in cluster.nodes.values() if node.is_control_plane] if cluster else []
    address = next(filter(None, [fleet.shared_address, *live, fleet.leader.node_address]), None)
    return {endpoint.rpartition(":")[0]: address} if address else {}


def shared_variables(fleet: Fleet, kubernetes: str) -> dict[str, Any]:
    identity = fleet.cluster.identity if fleet.cluster else None
    tag = versions.look_up(catalog.PAUSE_TAGS, kubernetes)
    fixed = fleet.settings["kubeadm_cluster_config"].get("imageRepository", "registry.k8s.io")
    registry = fleet.settings["kubeadm_image_repository"] or fixed
    subnet = fleet.settings["kubeadm_pod_subnet"]
    if identity and fleet.adding:
        registry = identity.image_repository or registry
        subnet = (identity.pod_subnet or "").split(",")[0]
    return {
        "containerd_sandbox_image": f"{registry}/pause:{tag}",
        "kubeadm_host_names": host_names(fleet),
        "kubeadm_peer_versions": [kubernetes],
        "kubeadm_control_plane_endpoint": fleet.settings["kubeadm_control_plane_endpoint"],
        f"{fleet.distribution}_firewall_networks": [subnet] if subnet else [],
        "kube_vip_unclaimed": all(
            one.survey and fleet.settings["kube_vip_address"] not in one.survey.addresses
            for one in fleet.control_planes
        ),
        "rke2_release": identity.release if identity else "",
    }


def pod_network(fleet: Fleet, choice: Choice) -> str:
    known = [*choice.addons, *(fleet.cluster.addon_versions if fleet.cluster else [])]
    return next((addon for addon in known if addon in NETWORK_PORTS), "none")


def early_annotations(member: Member, survey: Survey, fleet: Fleet, choice: Choice) -> dict[str, str]:
    node = fleet.cluster.nodes.get(member.node_name) if fleet.cluster else None
    is_off_route = survey.addresses.get(member.node_address or "") != survey.default_interface
    needed = is_off_route and pod_network(fleet, choice) == "flannel" and not (node and node.record)
    return {nodes.FLANNEL_ADDRESS: str(member.node_address)} if needed else {}


def variables(member: Member, survey: Survey, peers: Peers, fleet: Fleet, choice: Choice) -> dict[str, Any]:
    settings = member.settings
    theirs = fleet.adding and not (fleet.cluster and fleet.cluster.is_ours)
    ports = KUBELET_PORTS + (OTHERS_PORTS if theirs else NETWORK_PORTS.get(pod_network(fleet, choice), []))
    if member.control_plane:
        ports += API_PORTS + (ETCD_PORTS if len(fleet.control_planes) > 1 else [])
    operator_driver = settings["nvidia_driver_source"] == "operator"
    return {
        **{f"{role}_peer_versions": peers.of(role, survey) for role in (*LAYER_ROLES, "containerd")},
        **{f"{role}_unlimited_locked_memory": member.rdma for role in ("containerd", "docker", "rke2")},
        **{name: settings[name] for name in suiting.LAYERS},
        **suiting.runtime(member, fleet, choice),
        "nvidia_container_toolkit_driver_root": OPERATOR_DRIVER_ROOT if operator_driver else None,
        "ofed_source": settings["ofed_source"],
        "ofed_subnet_manager": "subnet_managers" in member.groups,
        "nvidia_driver_gpudirect": "auto" if member.rdma else "none",
        f"{fleet.distribution}_firewall_ports": ports,
        "kube_vip_founder": not fleet.cluster and member is fleet.leader,
        "kube_vip_interface": survey.addresses.get(member.node_address or ""),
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
        "rke_signs_with_sha1": review["signs_with_sha1"],
        "rke_allow_swap": review["allow_swap"],
    }


def make(member: Member, survey: Survey, fleet: Fleet, taints: list[dict[str, str]], names: list[str]) -> HostPlan:
    node = fleet.cluster.nodes.get(member.node_name) if fleet.cluster else None
    disturb = bool(node and node.drained and admission.is_held(node.resource))
    evicting = nodes.evicting(node.resource, taints) if node and not disturb else []
    kube_vip = member.control_plane and bool(member.settings["kube_vip_address"] or survey.has_kube_vip)
    wanted = [member.rdma or "subnet_managers" in member.groups, member.gpu, member.gpu, kube_vip]
    unfinished = fleet.adding and not (node and node.admission and node.admission.stage != admission.JOINING)
    joined = bool(survey.membership) and not unfinished
    owed = progress.unfinished(node.resource) + gates.owed(node.resource) if node else []
    name, _colon, port = fleet.cluster.identity.endpoint.rpartition(":") if fleet.cluster else ("", "", "")
    endpoint = f"{member.settings['kubeadm_host_names'].get(name, name)}:{port}"
    return HostPlan(
        node_name=member.node_name,
        is_node=member.is_node,
        control_plane=member.control_plane,
        roles=[role for role, has in zip([*LAYER_ROLES, "kube_vip"], wanted) if has]
        + (NODE_ROLES[fleet.distribution] if member.is_node else []),
        gpu=member.gpu,
        rdma=member.rdma,
        host_driver=member.gpu and member.settings["nvidia_driver_source"] != "operator",
        joined=joined,
        disturb=disturb,
        taints=taints,
        variables={name: member.settings[name] for name in names},
        pending=[f"add the taint {nodes.taint_text(taint)}" for taint in evicting] + owed,
        endpoints=([endpoint] if fleet.adding and name and not joined else []),
        management_addresses=[member.node_address] if member.node_address else [],
    )
