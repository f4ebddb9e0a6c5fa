"""The table and the list of pending changes that end a run."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from .. import report
from ..data import dig
from ..devices.plugin_config import GPU, is_gpu_resource
from .api import Object, holds
from .nodes import offers
from .records import Record
from .subjects import Subject

HEADINGS = ("NODE", "READY", "KUBELET", "DRIVER", "GPUS", "RDMA", "PROOF")
FULL_TABLE_ROWS = 20
# Feature discovery sets it. The host does not have a driver that the operator owns.
DRIVER_LABEL = "nvidia.com/cuda.driver-version.full"


def outcome(subject: Subject) -> str:
    return "FAILED" if subject.faults else subject.outcome or "not run: known after install"


def table(subjects: Sequence[Subject], nodes: Sequence[Object], failed: Sequence[str], unreached: Sequence[str]) -> str:
    """In a large cluster, nodes that are alike share a row."""
    outcomes = dict.fromkeys(unreached, "not run: it was not reached") | dict.fromkeys(
        failed, "not run: it failed earlier"
    )
    outcomes.update({subject.node: outcome(subject) for subject in subjects})
    live = {node["metadata"]["name"]: node for node in nodes}
    rows = {
        name: (*_columns(live.get(name, {})), outcomes.get(name, "not run: outside this run"))
        for name in sorted({*live, *outcomes})
    }
    groups: dict[object, list[str]] = {}
    for name, row in rows.items():
        groups.setdefault(row if len(rows) > FULL_TABLE_ROWS else name, []).append(name)
    lines = [
        (names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else ""), *rows[names[0]])
        for names in groups.values()
    ]
    return report.table([HEADINGS, *lines])


def _columns(node: Object) -> tuple[str, ...]:
    record = Record.on(node) or Record()
    offered = dict(sorted(offers(node).items()))
    gpus = {name: count for name, count in offered.items() if is_gpu_resource(name)}
    shares = [
        f"{name}: {offered[name]}" for name in offered if name.startswith(("rdma/", "nvidia.com/")) and name not in gpus
    ]
    divided = ", ".join(f"{name.partition('/')[2]}: {count}" for name, count in gpus.items())
    is_whole = set(gpus) <= {GPU} and gpus.get(GPU, 0) <= len(record.gpus)
    rails = sum(hca.role == "compute" for hca in record.hcas)
    ready = "yes" if holds(node, "Ready") else "no"
    return (
        f"{ready}, cordoned" if dig(node, "spec.unschedulable") else ready,
        dig(node, "status.nodeInfo.kubeletVersion", "-"),
        record.versions.get("nvidia_driver") or dig(node, ["metadata", "labels", DRIVER_LABEL], "-"),
        (f"{gpus.get(GPU, 0)}/{len(record.gpus)}" if is_whole else divided) if record.gpus else "-",
        f"{', '.join(shares) or 'none'} ({rails} HCA{'s' * (rails > 1)})" if rails else "-",
    )


def pending(changes: Mapping[str, Sequence[str]], plan: Mapping[str, Any], inventories: Sequence[str]) -> list[str]:
    lines = [f"- {line}" for line in report.by_cause(changes)]
    if not lines:
        return []
    playbook = shlex.join(["ansible-playbook", *(word for source in inventories for word in ("-i", source))])
    if changes["cluster"] or any(entry["joined"] for host, entry in plan["hosts"].items() if changes.get(host)):
        advice = f"`{playbook} gpufleet.cluster.upgrade` waits for the jobs, drains each node and applies them."
    else:
        advice = f"Then run `{playbook} gpufleet.cluster.{'add_gpu_node' if plan['adding'] else 'site'}` again."
    return ["These changes are pending:", *lines, advice]
