"""One reading of a cluster, for planning."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils import versions
from ..data import dig, load_yaml
from . import addons, pods, records, tokens
from .api import Api, Object, holds
from .records import Record

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


@dataclass(frozen=True)
class NodeState:
    resource: Object
    drained: bool = False

    @property
    def record(self) -> Record | None:
        return Record.on(self.resource)

    @property
    def ready(self) -> bool:
        return holds(self.resource, "Ready")

    @property
    def is_control_plane(self) -> bool:
        return CONTROL_PLANE in self.resource["metadata"]["labels"]

    @property
    def address(self) -> str | None:
        addresses = dig(self.resource, "status.addresses", [])
        return next((entry["address"] for entry in addresses if entry["type"] == "InternalIP"), None)

    @property
    def taint_keys(self) -> list[str]:
        return [taint.rpartition(":")[0] for taint in records.read(self.resource, records.MANAGED).get("taints", [])]


@dataclass(frozen=True)
class ClusterState:
    version: str
    authority: str
    endpoint: str
    pod_subnet: str
    nodes: dict[str, NodeState] = field(default_factory=dict)
    addon_versions: dict[str, str] = field(default_factory=dict)
    nfd_owner: str | None = None


def read(api: Api, *, upgrading: bool) -> ClusterState:
    found = tokens.discovery(api)
    config = load_yaml(
        dig(api.get("/api/v1/namespaces/kube-system/configmaps/kubeadm-config"), "data.ClusterConfiguration")
    )
    releases = {addon: release for addon in addons.NAMESPACES if (release := addons.installed(api, addon))}
    return ClusterState(
        version=versions.upstream(api.get("/version")["gitVersion"]),
        authority=found["authority"],
        endpoint=found["endpoint"],
        pod_subnet=dig(config, "networking.podSubnet"),
        nodes={
            node["metadata"]["name"]: NodeState(node, upgrading and _is_drained(api, node))
            for node in api.items("/api/v1/nodes")
        },
        addon_versions={addon: versions.upstream(release.version) for addon, release in releases.items()},
        nfd_owner=next((addon for addon, release in releases.items() if dig(release.values, "nfd.enabled")), None),
    )


def _is_drained(api: Api, node: Object) -> bool:
    """The add-ons' own pods tolerate a cordon, so they may have come back."""
    if not node["spec"].get("unschedulable"):
        return False
    running = api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node['metadata']['name']},{pods.UNFINISHED}")
    return not any(
        pods.is_workload(pod) for pod in running if pod["metadata"]["namespace"] not in addons.NAMESPACES.values()
    )
