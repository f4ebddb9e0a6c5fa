"""One reading of a cluster, for planning."""

from dataclasses import dataclass, field

from ...module_utils import versions
from ..data import dig
from ..devices import rdma_stack
from . import addons, admission, drain, identity, nodes, pods, records, stacks
from .admission import Admission
from .api import Api, Object, holds
from .identity import Identity
from .records import Record
from .stacks import Stacks

DRIVER_LABELS = ("nvidia.com/cuda.driver-version.major", "nvidia.com/cuda.driver.major")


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
    def admission(self) -> Admission | None:
        return Admission.on(self.resource)

    @property
    def is_control_plane(self) -> bool:
        return nodes.is_control_plane(self.resource)

    @property
    def address(self) -> str | None:
        return nodes.address(self.resource)

    @property
    def reported_versions(self) -> dict[str, str]:
        """For a Node without our record. Only series, since others may have builds that no repository offers."""
        runtime, _colon, version = dig(self.resource, "status.nodeInfo.containerRuntimeVersion", "").partition("://")
        labels = self.resource["metadata"].get("labels", {})
        found = {
            runtime: versions.series(version),
            "nvidia_driver": next(filter(None, map(labels.get, DRIVER_LABELS)), ""),
        }
        return {role: version for role, version in found.items() if version}

    @property
    def taint_keys(self) -> list[str]:
        return [taint.rpartition(":")[0] for taint in records.read(self.resource, records.MANAGED).get("taints", [])]


@dataclass(frozen=True)
class ClusterState:
    version: str
    identity: Identity
    nodes: dict[str, NodeState] = field(default_factory=dict)
    addon_versions: dict[str, str] = field(default_factory=dict)
    nfd_owner: str | None = None
    stacks: Stacks = field(default_factory=Stacks)
    nic_policy: Object = field(default_factory=dict)

    @property
    def is_ours(self) -> bool:
        return nodes.is_ours([node.resource for node in self.nodes.values()])


def read(api: Api, *, upgrading: bool) -> ClusterState:
    live = api.items("/api/v1/nodes")
    releases = {addon: release for addon in addons.NAMESPACES if (release := addons.installed(api, addon))}
    return ClusterState(
        version=versions.upstream(api.get("/version")["gitVersion"]),
        identity=identity.read(api, live),
        nodes={
            node["metadata"]["name"]: NodeState(node, (upgrading or admission.is_held(node)) and _is_drained(api, node))
            for node in live
        },
        addon_versions={addon: versions.upstream(release.version) for addon, release in releases.items()},
        nfd_owner=next((addon for addon, release in releases.items() if dig(release.values, "nfd.enabled")), None),
        stacks=stacks.find(stacks.agents(api), api.items(stacks.CLUSTER_POLICIES), live),
        nic_policy=api.get(rdma_stack.POLICY_PATH),
    )


def _is_drained(api: Api, node: Object) -> bool:
    """The add-ons' own pods tolerate a cordon, so they may have come back."""
    running = drain.workloads(api, node["metadata"]["name"]) if node["spec"].get("unschedulable") else None
    return running is not None and all(pod["metadata"]["namespace"] in pods.ADDON_NAMESPACES for pod in running)
