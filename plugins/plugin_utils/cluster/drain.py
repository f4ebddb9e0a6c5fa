"""Empties nodes within their pods' disruption budgets."""

import time
from collections.abc import Callable, Sequence

from ...module_utils.errors import Refusal
from .. import report
from . import pods
from .api import Api, ApiError, Object

TOO_MANY, GONE = 429, (404, 409)
# The scheduler may still place a pod just after the cordon.
SETTLING_SECONDS = 0.5


def workloads(api: Api, node: str) -> list[Object]:
    return list(
        filter(pods.is_workload, api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node},{pods.UNFINISHED}"))
    )


def eviction_version(api: Api) -> str:
    """Before Kubernetes 1.22 it is v1beta1, and v1 is refused."""
    entry = next(entry for entry in api.get("/api/v1")["resources"] if entry["name"] == "pods/eviction")
    return f"{entry['group']}/{entry['version']}"


def _evict(api: Api, pod: Object, version: str) -> str | None:
    """Why not yet, if a budget says so."""
    metadata = {key: pod["metadata"][key] for key in ("name", "namespace")}
    # A StatefulSet's next pod has the same name.
    options = {"preconditions": {"uid": pod["metadata"]["uid"]}}
    try:
        api.create(
            f"{pods.path(pod)}/eviction",
            {"apiVersion": version, "kind": "Eviction", "metadata": metadata, "deleteOptions": options},
        )
    except ApiError as error:
        if error.status == TOO_MANY:
            return "its disruption budget allows no eviction"
        if error.status not in GONE:
            raise Refusal(f"pod {pods.name(pod)} cannot be evicted: {error}") from None
    return None


def evict(
    api: Api, node: str, doomed: Sequence[Object], seconds: float, progress: Callable[[str], None], *, await_exit: bool
) -> None:
    """Only these pods, since one that tolerates the cordon would come back for ever."""
    version = eviction_version(api)
    waiting = {pod["metadata"]["uid"] for pod in doomed}
    started = last_word = time.monotonic()
    while True:
        reasons = {}
        for pod in workloads(api, node):
            if pod["metadata"]["uid"] in waiting:
                blocked = None if "deletionTimestamp" in pod["metadata"] else _evict(api, pod, version)
                if blocked or await_exit:
                    reasons[pods.name(pod)] = [blocked or "it is still stopping"]
        now, state = time.monotonic(), "; ".join(report.by_cause(reasons))
        if not reasons:
            return
        if now - started > seconds:
            raise Refusal(f"{node} is not empty after {seconds} s. {state}.")
        if now - last_word > 30:
            last_word = now
            progress(f"Draining {node}. {state}.")
        time.sleep(min(0.2 + (now - started) / 10, 5))
