"""Why a pod is not ready."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from ...module_utils.errors import tail
from .. import report
from ..data import dig
from .api import Api, ApiError, Object, condition, holds

ADDON_NAMESPACES = ("kube-flannel", "calico-system", "tigera-operator", "gpu-operator", "network-operator")
SYSTEM_NAMESPACES = ("kube-system", *ADDON_NAMESPACES)
FINISHED = ("Succeeded", "Failed")
UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


def path(pod: Object) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def name(pod: Object) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def listing(found: Sequence[Object]) -> str:
    return report.listing(list(map(name, found)))


def is_unready(pod: Object) -> bool:
    leaving = pod["status"].get("phase") in FINISHED or "deletionTimestamp" in pod["metadata"]
    return not leaving and not holds(pod, "Ready")


def has_ended(pod: Object) -> bool:
    """For a pod that is not restarted. Its phase says so only once its sandbox is gone, which takes seconds."""
    codes = {dig(entry, "state.terminated.exitCode") for entry in pod["status"].get("containerStatuses", [])}
    return pod["status"]["phase"] in FINISHED or codes == {0}


def is_workload(pod: Object) -> bool:
    """Whether a drain would evict it."""
    return not any(owner["kind"] in ("DaemonSet", "Node") for owner in pod["metadata"].get("ownerReferences", []))


def is_users(pod: Object) -> bool:
    return pod["metadata"]["namespace"] not in SYSTEM_NAMESPACES


def limits(pod: Object) -> Counter[str]:
    """The devices that it holds."""
    wanted = [dig(container, "resources.limits", {}) for container in pod["spec"]["containers"]]
    return sum((Counter({k: int(v) for k, v in one.items() if "/" in k and v.isdigit()}) for one in wanted), Counter())


def networks(pod: Object) -> list[str]:
    """The words of its request for secondary networks, which is a list or JSON."""
    return re.findall(r"[\w-]+", dig(pod, ["metadata", "annotations", "k8s.v1.cni.cncf.io/networks"], ""))


def log(api: Api, pod: Object, container: str | None = None, lines: int = 100) -> str:
    with suppress(ApiError):
        chosen = container or pod["spec"]["containers"][0]["name"]
        return api.request("GET", f"{path(pod)}/log", tailLines=str(lines), container=chosen).decode(errors="replace")
    return ""


def explain(api: Api, pod: Object) -> str:
    status = pod["status"]
    where = f"pod {name(pod)} on {pod['spec'].get('nodeName', 'no node')}"
    if not pod["spec"].get("nodeName"):
        return f"{where} is not scheduled: {condition(pod, 'PodScheduled').get('message', 'no scheduler has seen it')}"
    if status.get("reason"):
        return f"{where}: {status['reason']}: {status.get('message', '')}"
    containers = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    stuck = next((entry for entry in containers if not entry["ready"]), None)
    if not stuck:
        return f"{where} is {status.get('phase')}"
    state, details = next(iter((stuck["state"] or {"waiting": {}}).items()))
    evidence = tail(log(api, pod, stuck["name"]), 2) or details.get("message") or _last_warning(api, pod)
    return f"{where}: {details.get('reason', state)}" + (f": {evidence}" if evidence else "")


def _last_warning(api: Api, pod: Object) -> str:
    selector = f"involvedObject.uid={pod['metadata']['uid']},type=Warning"
    events = api.items(f"/api/v1/namespaces/{pod['metadata']['namespace']}/events", fieldSelector=selector)
    return str(events[-1]["message"]) if events else ""


def troubles(api: Api, namespace: str) -> list[str]:
    unready = filter(is_unready, api.items(f"/api/v1/namespaces/{namespace}/pods"))
    return [explain(api, pod) for pod in list(unready)[:10]]
