"""Which pods a drain evicts, and which it waits for."""

import pytest

from plugins.plugin_utils.upgrading.jobs import Workloads

DEFAULT = ["ReplicaSet"]


def pod(name, owner=None, *, uid=None, limits=None, labels=None, namespace="default", **spec):
    owners = [{"kind": owner, "uid": uid or f"owner-of-{name}"}] if owner else []
    metadata = {"name": name, "namespace": namespace, "uid": name, "ownerReferences": owners, "labels": labels or {}}
    containers = [{"resources": {"limits": {"cpu": "1", **(limits or {})}}}]
    return {
        "metadata": metadata,
        "spec": {"nodeName": "n", "containers": containers, "restartPolicy": "Always", **spec},
    }


def owned(uid, owner):
    return {"metadata": {"uid": uid, "ownerReferences": [{"uid": owner}]}}


def awaited(pods, go_betweens=(), evictable=DEFAULT):
    found = Workloads(pods, go_betweens, evictable)
    assert len(found.jobs["n"] + found.others["n"]) == len(pods)
    return [one["metadata"]["name"] for one in found.jobs["n"]]


GPU = {"nvidia.com/gpu": "1"}
HARMLESS = [
    pod("serving", "ReplicaSet", limits=GPU),
    pod("old-style", "ReplicationController"),
    pod("database", "StatefulSet", limits={"nvidia.com/gpu": "0"}),
    pod("validator", "ClusterPolicy", limits=GPU, namespace="gpu-operator", restartPolicy="OnFailure"),
]
PRECIOUS = [
    pod("cpu-job", "Job", restartPolicy="Never"),
    pod("argo-step", "Workflow", restartPolicy="Never"),
    pod("mpi-without-gpus", "MPIJob", limits={"rdma/rdma_ib": "1"}),
    pod("machine", "VirtualMachineInstance", limits={"nvidia.com/GA102GL_A10": "1"}, restartPolicy="Never"),
    pod("renamed", "StatefulSet", limits={"nvidia.com/a100": "1"}),
    pod("other-vendor", "StatefulSet", limits={"amd.com/gpu": "1"}),
    pod("in-init", "StatefulSet", initContainers=[{"resources": {"limits": GPU}}]),
    pod("by-claim", "StatefulSet", resourceClaims=[{"name": "gpu"}]),
    pod("to-completion", "StatefulSet", restartPolicy="OnFailure"),
    pod("unknown-owner", "SomethingNew"),
    pod("look-alike", "ClusterPolicy"),
    pod("bare"),
]


def test_only_what_is_known_to_come_back_is_evicted():
    assert awaited(HARMLESS + PRECIOUS) == [one["metadata"]["name"] for one in PRECIOUS]


def test_a_daemon_sets_pod_is_neither():
    found = Workloads([pod("agent", "DaemonSet", limits=GPU)], [], DEFAULT)
    assert found.jobs["n"] + found.others["n"] == []


def test_the_variable_names_what_may_go_and_what_it_leaves_out_keeps_its_gpus():
    pods = [pod("job", "Job", restartPolicy="Never"), pod("bare"), *HARMLESS[:1], pod("web", "ReplicaSet")]
    assert awaited(pods, evictable=["Job", "Pod"]) == ["serving"]


@pytest.mark.parametrize(
    ("member", "go_betweens"),
    [
        (pod("member", "ReplicaSet", uid="set"), [owned("set", "deployment"), owned("deployment", "gang")]),
        (pod("member", "StatefulSet", uid="set"), [owned("set", "worker")]),
        (pod("member", "StatefulSet", labels={"kueue.x-k8s.io/pod-group-name": "group"}), []),
    ],
)
def test_the_rest_of_a_jobs_gang_is_waited_for_with_it(member, go_betweens):
    worker = pod("worker", "Trainer", uid="gang", labels={"kueue.x-k8s.io/pod-group-name": "group"})
    stranger = pod("stranger", "ReplicaSet", labels=worker["metadata"]["labels"], namespace="other")
    assert awaited([worker, member, stranger], go_betweens) == ["worker", "member"]
    assert awaited([member, stranger], go_betweens) == []


def test_owners_that_own_each_other_end_the_search():
    assert awaited([pod("a", "Job", uid="x", restartPolicy="Never")], [owned("x", "y"), owned("y", "x")]) == ["a"]
