"""A Node's labels, taints and record. Only labels and taints that we set are ever removed."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.host import wait_until
from ..data import dig
from ..secrecy import NOTHING, yaml_diff
from . import records
from .api import Api, ApiError, Object

Taint = Mapping[str, str]
CONFLICT = 409
REGISTRATION_SECONDS = 180
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
# kubeadm's labels, new and old, and RKE's.
CONTROL_ROLES = [CONTROL_PLANE, *(f"node-role.kubernetes.io/{role}" for role in ("master", "controlplane", "etcd"))]
# A node's agents must run whatever its taints are. It also keeps a new taint from restarting them everywhere.
EVERYWHERE = [{"operator": "Exists"}]
HOSTNAME_LABEL = "kubernetes.io/hostname"
GPU_LABEL, LEGACY_LABEL = "nvidia.com/gpu.present", "gpufleet.cluster/legacy-gpu"
RDMA_LABEL = "gpufleet.cluster/rdma"
# flannel follows the default route unless its Node has this.
FLANNEL_ADDRESS = "flannel.alpha.coreos.com/node-public-ip"
OPERANDS_LABEL = "nvidia.com/gpu.deploy.operands"
# Such a node is hidden from the plugins that use CDI, and gets the legacy device plugin instead.
LEGACY_LABELS = {LEGACY_LABEL: "true", OPERANDS_LABEL: "false"}


@dataclass(frozen=True)
class WantedNode:
    name: str
    labels: Mapping[str, str]
    taints: Sequence[Taint]
    # None keeps the record that the Node has.
    record: records.Record | None


def is_control_plane(node: Object) -> bool:
    return any(label in node["metadata"].get("labels", {}) for label in CONTROL_ROLES)


def is_ours(live: Sequence[Object]) -> bool:
    """Whether `site` built the cluster of these Nodes."""
    return any(is_control_plane(node) and records.read(node, records.MANAGED) for node in live)


def address(node: Object) -> str | None:
    return next(
        (entry["address"] for entry in dig(node, "status.addresses", []) if entry["type"] == "InternalIP"), None
    )


def addresses(node: Object) -> list[str]:
    external = dig(node, ["metadata", "annotations", "rke.cattle.io/external-ip"])
    known = [entry["address"] for entry in dig(node, "status.addresses", []) if entry["type"].endswith("IP")]
    return [*known, external] if external else known


def offers(node: Object) -> dict[str, int]:
    """Its devices, of which it has any. The API writes 1000 as 1k."""
    found = {name: text for name, text in dig(node, "status.allocatable", {}).items() if "/" in name and text != "0"}
    return {
        name: int(text.replace("k", "000").replace("M", "000000"))
        for name, text in found.items()
        if re.fullmatch(r"\d+[kM]?", text)
    }


def taint_id(taint: Taint) -> str:
    return f"{taint['key']}:{taint['effect']}"


def taint_text(taint: Taint) -> str:
    return f"{taint['key']}={taint.get('value', '')}:{taint['effect']}"


def evicting(node: Object, taints: Sequence[Taint]) -> list[Taint]:
    """The wanted taints that would throw pods off the node."""
    present = set(map(taint_text, node.get("spec", {}).get("taints", [])))
    return [taint for taint in taints if node and taint["effect"] == "NoExecute" and taint_text(taint) not in present]


def changes(node: Object, wanted: WantedNode, *, disturb: bool) -> Object:
    """A merge patch, which is empty if nothing differs."""
    metadata = node.get("metadata", {})
    present = node.get("spec", {}).get("taints", [])
    managed = records.read(node, records.MANAGED)
    withheld = set() if disturb else set(map(taint_id, evicting(node, wanted.taints)))
    ours = {*managed.get("taints", []), *map(taint_id, wanted.taints)} - withheld
    taints = [taint for taint in present if taint_id(taint) not in ours]
    taints += [taint for taint in wanted.taints if taint_id(taint) not in withheld]
    annotations = {
        records.MANAGED: records.encode(
            {"labels": sorted(wanted.labels), "taints": sorted(map(taint_id, wanted.taints))}
        )
    }
    if wanted.record:
        annotations[records.HARDWARE] = wanted.record.encoded()
    sections: dict[str, Mapping[str, str | None]] = {
        "labels": {**dict.fromkeys(managed.get("labels", [])), **wanted.labels},
        "annotations": annotations,
    }
    patch: Object = {}
    for section, entries in sections.items():
        differing = {key: value for key, value in entries.items() if metadata.get(section, {}).get(key) != value}
        if differing:
            patch.setdefault("metadata", {})[section] = differing
    if set(map(taint_text, taints)) != set(map(taint_text, present)):
        patch["spec"] = {"taints": taints}
    return patch


def converge(api: Api | None, node: Object, wanted: WantedNode, *, disturb: bool, check_mode: bool) -> list[Any]:
    """Returns the diffs."""
    patch = changes(node, wanted, disturb=disturb)
    if not patch:
        return []
    if api and not check_mode:
        edit(api, wanted.name, lambda fresh: changes(fresh, wanted, disturb=disturb))
    labels = patch.get("metadata", {}).get("labels", {})
    taints = node.get("spec", {}).get("taints", [])
    before = {
        "labels": {key: value for key, value in node.get("metadata", {}).get("labels", {}).items() if key in labels},
        "taints": sorted(map(taint_text, taints)),
    }
    after = {
        "labels": {key: value for key, value in labels.items() if value is not None},
        "taints": sorted(map(taint_text, patch.get("spec", {}).get("taints", taints))),
        "records": sorted(patch.get("metadata", {}).get("annotations", {})),
    }
    return [yaml_diff(f"Node {wanted.name}", before, after, NOTHING)]


def edit(api: Api, name: str, change: Callable[[Object], Object]) -> None:
    """`change` makes a merge patch. Taints are one list that controllers edit too, so it is tried until none did."""
    path = f"/api/v1/nodes/{name}"

    def attempt() -> bool:
        node = api.get(path)
        patch = change(node) if node else {}
        if "taints" in patch.get("spec", {}):
            patch.setdefault("metadata", {})["resourceVersion"] = node["metadata"]["resourceVersion"]
        try:
            if patch:
                api.patch(path, patch)
        except ApiError as error:
            if error.status != CONFLICT:
                raise
            return False
        return True

    wait_until(attempt, float("inf"), 0.05)


def await_kubelet(api: Api, name: str, advice: str) -> None:
    """A join returns before the kubelet has reported."""
    if not wait_until(lambda: address(api.get(f"/api/v1/nodes/{name}")), REGISTRATION_SECONDS, 0.1):
        raise Refusal(f"The host joined, but its kubelet did not report. See {advice} on it.")
