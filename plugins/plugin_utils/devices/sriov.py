"""Follows the SR-IOV operator, which makes virtual functions some time after their policy, often with a reboot."""

from ...module_utils.errors import Refusal
from ...module_utils.host import wait_until
from .. import report
from ..cluster.api import Api, Object, holds
from ..data import dig
from ..upgrading import progress
from .fabric import Fabric
from .networks import NAMESPACE, SRIOV

FOLDER = f"/apis/{SRIOV}/namespaces/{NAMESPACE}"
CONFIG = f"{FOLDER}/sriovoperatorconfigs/default"
DRAIN_STATES = ("sriovnetwork.openshift.io/desired-state", "sriovnetwork.openshift.io/current-state")


def node_states(api: Api) -> dict[str, Object]:
    return {state["metadata"]["name"]: state for state in api.items(f"{FOLDER}/sriovnetworknodestates")}


def wanted_counts(node: Object) -> dict[str, int]:
    """By HCA. One that we gave up counts only while the node is closed: afterwards it is its owner's again."""
    layout = Fabric.on(node) or Fabric()
    released = dict.fromkeys(layout.released, 0) if progress.Progress.on(node) else {}
    return released | {address: count for addresses, count in layout.functions.values() for address in addresses}


def lack(node: Object, state: Object | None) -> str | None:
    """Why the operator may still change or reboot the node."""
    wanted = wanted_counts(node)
    if not state:
        return "the SR-IOV operator has no state of it yet. See that operator's log." if any(wanted.values()) else None
    if not wanted:
        return None
    if dig(state, "status.syncStatus") == "Failed":
        return f"the SR-IOV operator fails on it: {dig(state, 'status.lastSyncError')}. See its config daemon's log."
    for part, verb in (("spec", "asks for"), ("status", "finds")):
        counts = {port["pciAddress"]: port.get("numVfs", 0) for port in dig(state, [part, "interfaces"]) or []}
        for address, count in wanted.items():
            if counts.get(address, 0) != count:
                return (
                    f"the SR-IOV operator {verb} {counts.get(address, 0)} virtual functions on {address}, not {count}."
                )
    return None if _is_idle(state) else "the SR-IOV operator is still at work on it."


def _is_idle(state: Object) -> bool:
    annotations = dig(state, "metadata.annotations", {})
    is_draining = any(annotations.get(name, "Idle") != "Idle" for name in DRAIN_STATES)
    return dig(state, "status.syncStatus") == "Succeeded" and not is_draining


def retire(api: Api, seconds: int) -> None:
    """Before its chart is turned off. Only the operator takes virtual functions away, and frees its own config."""

    def unfinished() -> list[str]:
        states = node_states(api)
        return [
            name
            for node in api.items("/api/v1/nodes")
            if holds(node, "Ready") and (state := states.get(name := node["metadata"]["name"]))
            if dig(state, "spec.interfaces") or lack(node, state) or not _is_idle(state)
        ]

    if not wait_until(lambda: not unfinished(), seconds, 1):
        raise Refusal(
            f"After {seconds} s the SR-IOV operator still has work on {report.listing(unfinished())}, so it stays. "
            "See `kubectl get sriovnetworknodestates,sriovnetworknodepolicies -A`."
        )
    api.delete(CONFIG)
    if not wait_until(lambda: not api.get(CONFIG), seconds):
        raise Refusal("The SriovOperatorConfig did not go away. See the SR-IOV operator's log.")
