"""Brings each node's GPU sharing and RDMA layout to the wanted state, unless that would disturb it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ...module_utils.survey import Survey
from .. import stowage
from ..cluster import addons, admission, drain, pods, records, resources
from ..cluster.api import Api, Object
from ..data import dig, merge
from ..secrecy import NOTHING, yaml_diff
from ..upgrading import progress
from . import fabric, networks, plugin_config, sharing
from .fabric import Fabric
from .sharing import Sharing

BOOKKEEPING = ("written", "released")


@dataclass
class Change:
    """None stands for a part that stays as it is."""

    node: Object
    sharing: Sharing | None = None
    fabric: Fabric | None = None
    pending: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.node["metadata"]["name"])

    @property
    def divides_hcas(self) -> bool:
        """Then the SR-IOV operator may reboot the node."""
        return bool(self.fabric and self.fabric.functions != (Fabric.on(self.node) or Fabric()).functions)

    def patch(self, by_operator: bool) -> Object:
        parts = (
            [self.sharing.patch(Sharing.on(self.node) or Sharing(), by_operator=by_operator)] if self.sharing else []
        )
        return merge({}, *parts, *([self.fabric.patch(Fabric.on(self.node) or Fabric())] if self.fabric else []))


def differences(node: Object, wanted_sharing: Sharing, wanted_fabric: Fabric) -> Change:
    sharing_differs = wanted_sharing != (Sharing.on(node) or Sharing()) or sharing.selects_mps_by_label(node)
    return Change(
        node,
        wanted_sharing if sharing_differs else None,
        wanted_fabric if wanted_fabric != (Fabric.on(node) or Fabric()) else None,
    )


def disturbances(change: Change, running: Sequence[Object], by_operator: bool) -> tuple[list[str], list[str]]:
    """Why the sharing, and why the fabric, must wait for a drain."""
    in_service = records.PROOF in change.node["metadata"].get("annotations", {}) or any(map(pods.is_users, running))
    gpu: list[str] = []
    rdma: list[str] = []
    if change.sharing:
        old, new = Sharing.on(change.node) or Sharing(), change.sharing
        users = [pods.name(pod) for pod in running if any(map(plugin_config.is_gpu_resource, pods.limits(pod)))]
        if by_operator and in_service and old.layout_key != new.layout_key:
            gpu.append(f"change its MIG layout to {new.layout_name or 'that of the inventory'}")
        elif users and (old.uses_mps or old.layout != new.layout or _division(old) != _division(new)):
            gpu.append(f"change how its GPUs are shared, under {users[0]}")
    if change.fabric:
        before, after = Fabric.on(change.node) or Fabric(), change.fabric
        kept = {f"rdma/{pool['resourceName']}" for pool in after.pools}
        lost = {f"rdma/{pool['resourceName']}" for pool in before.pools} - kept
        lost |= {name for name, network in before.networks.items() if after.networks.get(name) != network}
        taking = after.whole_devices != before.whole_devices
        for pod in running:
            uses = {*pods.limits(pod), *pods.networks(pod)}
            if uses & lost or (taking and any(name.startswith("rdma/") or name in before.devices for name in uses)):
                rdma = [f"change its RDMA pools or networks, under {pods.name(pod)}"]
        if in_service and change.divides_hcas:
            rdma.append("change its virtual functions")
    return gpu, rdma


def _division(one: Sharing) -> object:
    return one.config.get("sharing"), one.layout and dig(one.config, "flags.migStrategy")


def record_of(node: Object, entry: Object, survey: Survey) -> records.Record:
    """`entry` is the host's part of the plan."""
    return records.updated(records.Record.on(node), survey, gpu=entry["gpu"], rdma=entry["rdma"])


def wanted(
    api: Api | None, node: Object, entry: Object, record: records.Record, addon: str | None, *, check_mode: bool
) -> Change:
    """Without the parts that must wait for a drain."""
    layout = Fabric()
    if entry["rdma_wishes"] and not (check_mode and record.has_unnamed_rails):
        given = networks.with_configs(entry["rdma_wishes"]["networks"], stowage.fetch)
        layout = fabric.resolve(fabric.Wishes(**{**entry["rdma_wishes"], "networks": given}), record)
    change = differences(node, Sharing(**entry["gpus"]["sharing"]), layout)
    if not addon:
        change.sharing = None
    if api and not entry["disturb"] and (change.sharing or change.fabric):
        gpu, rdma = disturbances(change, drain.workloads(api, change.name), addon == "gpu_operator")
        change.sharing = None if gpu else change.sharing
        change.fabric = None if rdma else change.fabric
        change.pending = gpu + rdma
    return change


@dataclass
class Outcome:
    diffs: list[Any]
    # Every Node, with the records that it has now, or in check mode would have.
    nodes: list[Object]
    config_maps: list[str]
    uses_sriov: bool


def apply(
    api: Api | None, live: Mapping[str, Object], changes: Sequence[Change], addon: str | None, *, check_mode: bool
) -> Outcome:
    """`addon` is the GPU stack, if it is ours. What a label points at is there before the label."""
    patches = {change.name: patch for change in changes if (patch := change.patch(addon == "gpu_operator"))}
    after = [merge(node, patches.get(name, {})) for name, node in live.items()]
    by_node = {node["metadata"]["name"]: Sharing.on(node) or Sharing() for node in after}
    reader = addon or _reader_of_node_map(api, after)
    maps = sharing.config_maps(by_node, reader) if reader else {}
    objects = [addons.config_map(str(reader), name, data) for name, data in maps.items()]
    needed = [*addons.namespaces(str(reader)), *objects] if maps else []
    diffs = resources.apply(api, needed, check_mode=check_mode, given=NOTHING)
    fabrics = list(filter(None, map(Fabric.on, after)))
    network_objects = fabric.network_objects(fabrics)
    if api and not check_mode and any(change.divides_hcas for change in changes):
        diffs += _send_sriov_policies(api, network_objects)
    for change in changes:
        if change.name not in patches:
            continue
        diffs += _describe(change)
        if api and not check_mode:
            if change.divides_hcas and not (admission.is_held(change.node) or progress.is_half_done(change.node)):
                progress.close(api, change.name, progress.FUNCTIONS)
            if change.sharing and addon:
                _restart_readers(api, change, addons.NAMESPACES[addon])
            api.patch(f"/api/v1/nodes/{change.name}", patches[change.name])
    # Now, since an SR-IOV object can leave only while its operator still runs.
    diffs += resources.prune(api, networks.KINDS, network_objects, check_mode=check_mode)
    return Outcome(diffs, after, list(maps), any(one.functions for one in fabrics))


def _send_sriov_policies(api: Api, network_objects: Sequence[Object]) -> list[dict[str, str]]:
    """Before the labels that select them, so that the operator changes a node once. Its first ones follow its chart."""
    policies = [one for one in network_objects if one["kind"] == networks.SRIOV_POLICY[1] and api.path_of(one)]
    return resources.apply(api, policies, check_mode=False)


def _reader_of_node_map(api: Api | None, nodes: Sequence[Object]) -> str | None:
    """In a cluster with MPS a new node needs its entry, also when this run leaves the GPU stack alone."""
    if api and any(map(sharing.records_mps, nodes)):
        for addon in ("gpu_operator", "device_plugin"):
            if api.get(f"/api/v1/namespaces/{addons.NAMESPACES[addon]}/configmaps/{sharing.NODE_MAP}"):
                return addon
    return None


def _describe(change: Change) -> list[Any]:
    diffs = []
    if change.sharing:
        sides = _shown(Sharing.on(change.node)), _shown(change.sharing)
        diffs.append(yaml_diff(f"GPU sharing of {change.name}", *sides, NOTHING))
    if change.fabric:
        sides = _shown(Fabric.on(change.node)), _shown(change.fabric)
        diffs.append(yaml_diff(f"RDMA of {change.name}", *sides, fabric.raw_configs([change.fabric])))
    return diffs


def _shown(record: Sharing | Fabric | None) -> dict[str, Any]:
    return {key: value for key, value in asdict(record).items() if value and key not in BOOKKEEPING} if record else {}


def _restart_readers(api: Api, change: Change, namespace: str) -> None:
    """A running pod would see the new entry of a ConfigMap only a minute after the label that names it."""
    moves = change.sharing and change.sharing.layout_key != (Sharing.on(change.node) or Sharing()).layout_key
    words = (*sharing.CONFIG_READERS, sharing.LAYOUT_READER) if moves else sharing.CONFIG_READERS
    for pod in api.items(f"/api/v1/namespaces/{namespace}/pods", fieldSelector=f"spec.nodeName={change.name}"):
        if any(word in pod["metadata"]["name"] for word in words) and "node-feature" not in pod["metadata"]["name"]:
            api.delete(pods.path(pod))
