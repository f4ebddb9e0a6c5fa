"""Our cordon on a Node, and how far the work under it has come. It is on the Node, so any controller can carry on."""

from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

from ..cluster import nodes, records
from ..cluster.api import Api, Object

WAITING, CHANGING, FAILED = "waiting", "changing", "failed"
# The SR-IOV operator may reboot it, so it is closed until it is proven.
FUNCTIONS = "functions"
MAX_REASON = 2000


@dataclass(frozen=True)
class Progress:
    stage: str
    # It names the host's checkpoint too.
    since: str
    was_cordoned: bool
    reason: str = ""

    @classmethod
    def on(cls, node: Object) -> Progress | None:
        stored = records.read(node, records.UPGRADE)
        return cls(**stored) if stored else None


def stage_of(node: Object) -> str | None:
    found = Progress.on(node)
    return found.stage if found else None


def is_half_done(node: Object) -> bool:
    return stage_of(node) in (CHANGING, FAILED)


def is_cordoned_by_others(node: Object) -> bool:
    found = Progress.on(node)
    return found.was_cordoned if found else bool(node["spec"].get("unschedulable"))


def unfinished(node: Object) -> list[str]:
    found = Progress.on(node)
    if not found or not is_half_done(node):
        return []
    return [f"finish its upgrade, which {f'failed: {found.reason}' if found.reason else 'was cut short'}"]


def close(api: Api, name: str, stage: str | None = None, reason: str = "") -> None:
    """Cordons the node. The same write records whether it was cordoned before."""

    def change(node: Object) -> Object:
        begun = Progress(WAITING, datetime.now(UTC).isoformat(), bool(node["spec"].get("unschedulable")))
        found = Progress.on(node) or begun
        record = records.encode(asdict(replace(found, stage=stage, reason=reason[:MAX_REASON]) if stage else found))
        return {"metadata": {"annotations": {records.UPGRADE: record}}, "spec": {"unschedulable": True}}

    nodes.edit(api, name, change)


def reopen(api: Api, name: str) -> None:
    """Someone else's cordon stays."""

    def change(node: Object) -> Object:
        found = Progress.on(node)
        spec = {"unschedulable": None} if found and not found.was_cordoned else {}
        return {"metadata": {"annotations": {records.UPGRADE: None}}, "spec": spec}

    nodes.edit(api, name, change)
