"""Keeps cordons through a run of rke, which lifts them silently."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ...module_utils.errors import Refusal
from ...module_utils.rke_cluster import BUSY
from . import nodes
from .api import Api, Object

# It keeps pods off meanwhile, and is the record from which a later run restores the cordon if this one is killed.
TAINT = "gpufleet.cluster/cordoned"


def _marks(node: Object) -> list[str]:
    return [taint.get("value", "") for taint in node["spec"].get("taints", []) if taint["key"] == TAINT]


def is_marked(node: Object) -> bool:
    return bool(_marks(node))


def _without_mark(node: Object) -> list[Object]:
    return [taint for taint in node["spec"].get("taints", []) if taint["key"] != TAINT]


def _mark(run: str, node: Object) -> Object:
    return {"spec": {"taints": [*_without_mark(node), {"key": TAINT, "value": run, "effect": "NoSchedule"}]}}


def _restore(run: str | None, node: Object) -> Object:
    if run and _marks(node) not in ([], [run]):
        return {"spec": {"unschedulable": True}}
    return {"spec": {"unschedulable": True, "taints": _without_mark(node)}}


def restore_leftovers(api: Api, *, check_mode: bool) -> list[str]:
    names = [node["metadata"]["name"] for node in api.items("/api/v1/nodes") if _marks(node)]
    if not check_mode:
        for name in names:
            nodes.edit(api, name, partial(_restore, None))
    return [f"restore the cordon of {name}" for name in names]


@contextmanager
def kept(api: Api) -> Iterator[None]:
    run, live = secrets.token_hex(4), api.items("/api/v1/nodes")
    names = [node["metadata"]["name"] for node in live if node["spec"].get("unschedulable") or _marks(node)]
    try:
        for name in names:
            nodes.edit(api, name, partial(_mark, run))
        yield
    except Refusal as failure:
        # The other run's rke may be about to lift them.
        names = [] if BUSY in str(failure) else names
        raise
    finally:
        for name in names:
            nodes.edit(api, name, partial(_restore, run))
