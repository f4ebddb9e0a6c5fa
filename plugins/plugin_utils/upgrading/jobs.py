"""Which of a node's pods a drain may evict, and which are jobs that it waits for. It holds for every playbook."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from ..cluster import pods
from ..cluster.api import Api, Object
from ..data import dig

BARE = "Pod"
# These start their pods again elsewhere. Those that hold no device have no work that took a GPU's time.
REPLACING_OWNERS = ("ReplicaSet", "ReplicationController", "StatefulSet")
# The GPU Operator's checks of a node, which it repeats by itself.
VALIDATOR_OWNER = "ClusterPolicy"
# Volcano, coscheduling, Kueue, KAI and Spark name a pod's gang in these labels and annotations.
GANG_KEYS = (
    "scheduling.k8s.io/group-name",
    "scheduling.x-k8s.io/pod-group",
    "pod-group.scheduling.sigs.k8s.io",
    "kueue.x-k8s.io/pod-group-name",
    "pod-group-name",
    "spark-app-selector",
)
# What may stand between a pod and the object that owns its whole gang, as a Job does for an MPIJob's launcher.
GO_BETWEENS = ("batch/v1/jobs", "apps/v1/statefulsets", "apps/v1/replicasets", "apps/v1/deployments")


def owner_kind(pod: Object) -> str:
    owners = pod["metadata"].get("ownerReferences", [])
    controllers = [owner for owner in owners if owner.get("controller")]
    return str((controllers or owners)[0]["kind"]) if owners else BARE


def holds_devices(pod: Object) -> bool:
    """Whatever their vendor and their name."""
    containers = [*pod["spec"]["containers"], *pod["spec"].get("initContainers", [])]
    limits = [limit for container in containers for limit in dig(container, "resources.limits", {}).items()]
    return bool(pod["spec"].get("resourceClaims")) or any("/" in name and count != "0" for name, count in limits)


def is_job(pod: Object, evictable: Collection[str]) -> bool:
    """All but what is known to come back harmlessly, and the kinds that the user has named."""
    kind = owner_kind(pod)
    if kind in evictable or (kind == VALIDATOR_OWNER and not pods.is_users(pod)):
        return False
    runs_to_completion = pod["spec"].get("restartPolicy", "Always") != "Always"
    return kind not in REPLACING_OWNERS or runs_to_completion or holds_devices(pod)


def eviction_text(pod: Object) -> str:
    has_scratch = any("emptyDir" in volume for volume in pod["spec"].get("volumes", []))
    return f"{pods.name(pod)} (loses its emptyDir)" if has_scratch else pods.name(pod)


def draining_text(host: str, evicted: Sequence[Object]) -> str:
    """It names them all, since each may lose data."""
    return f"Draining {host} of {', '.join(map(eviction_text, evicted))}." if evicted else f"Draining {host}."


def how_to_evict(jobs: Sequence[Object], evictable: Sequence[str]) -> str:
    kinds = dict.fromkeys([*evictable, *sorted(map(owner_kind, jobs))])
    return f"Let them end, or evict them with -e gpufleet_evictable_owners={','.join(kinds)}"


def _ties(pod: Object, owners_of: Mapping[str, Sequence[str]]) -> set[str]:
    """Pods that have one of these in common are one gang: itself, all that is above it, and its group's name."""
    lineage = [pod["metadata"]["uid"]]
    for uid in lineage:
        lineage += [owner for owner in owners_of.get(uid, []) if owner not in lineage]
    marks = {**pod["metadata"].get("annotations", {}), **pod["metadata"].get("labels", {})}
    groups = [f"{pod['metadata']['namespace']}/{marks[key]}" for key in GANG_KEYS if marks.get(key)]
    return {*lineage, *groups}


class Workloads:
    """By node. `evictable` names the kinds of owner whose pods the user lets go, whatever they run."""

    def __init__(self, running: Sequence[Object], go_betweens: Sequence[Object], evictable: Collection[str]) -> None:
        owners_of = {
            one["metadata"]["uid"]: [owner["uid"] for owner in one["metadata"].get("ownerReferences", [])]
            for one in (*running, *go_betweens)
        }
        placed = [pod for pod in running if pods.is_workload(pod) and pod["spec"].get("nodeName")]
        precious = {tie for pod in placed if is_job(pod, evictable) for tie in _ties(pod, owners_of)}
        self.jobs: dict[str, list[Object]] = defaultdict(list)
        self.others: dict[str, list[Object]] = defaultdict(list)
        for pod in placed:
            group = self.jobs if _ties(pod, owners_of) & precious else self.others
            group[pod["spec"]["nodeName"]].append(pod)

    @classmethod
    def read(cls, api: Api, evictable: Collection[str]) -> Workloads:
        running = api.items("/api/v1/pods", fieldSelector=pods.UNFINISHED)
        has_jobs = any(pods.is_workload(pod) and is_job(pod, evictable) for pod in running)
        go_betweens = [one for kind in GO_BETWEENS for one in api.items(f"/apis/{kind}")] if has_jobs else []
        return cls(running, go_betweens, evictable)
