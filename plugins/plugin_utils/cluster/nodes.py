"""A Node's labels, taints and record. Only labels and taints that we set are ever removed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils.host import wait_until
from ..data import yaml_diff
from . import records
from .api import Api, ApiError, Object

Taint = Mapping[str, str]
CONFLICT = 409
OPERANDS_LABEL = "nvidia.com/gpu.deploy.operands"
# Such a node is hidden from the GPU Operator, and gets the legacy device plugin instead.
LEGACY_LABELS = {"gpufleet.cluster/legacy-gpu": "true", OPERANDS_LABEL: "false"}


@dataclass(frozen=True)
class WantedNode:
    name: str
    labels: Mapping[str, str]
    taints: Sequence[Taint]
    # None keeps the record that the Node has.
    record: records.Record | None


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
    metadata, present = node.get("metadata", {}), node.get("spec", {}).get("taints", [])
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
        wait_until(lambda: _write(api, wanted, disturb), float("inf"), 0.05)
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
    return [yaml_diff(f"Node {wanted.name}", before, after)]


def _write(api: Api, wanted: WantedNode, disturb: bool) -> bool:
    """Taints are one list that controllers edit too, so they are written only over the version that was read."""
    path = f"/api/v1/nodes/{wanted.name}"
    node = api.get(path)
    patch = changes(node, wanted, disturb=disturb)
    if "spec" in patch and node:
        patch.setdefault("metadata", {})["resourceVersion"] = node["metadata"]["resourceVersion"]
    try:
        api.patch(path, patch)
    except ApiError as error:
        if error.status != CONFLICT:
            raise
        return False
    return True
