"""Keeps an operator's new driver, toolkit or MIG manager off each node until that is drained, then hands it over."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence

from ...module_utils.errors import Refusal
from ..cluster import addons, pods, records, stacks
from ..cluster.api import Api, Object, holds
from ..data import dig
from ..devices import rdma_stack

GPU, OFED = "gpu", "ofed"
NAMESPACES = {GPU: addons.NAMESPACES["gpu_operator"], OFED: addons.NAMESPACES["network_operator"]}
# The DaemonSets whose pods an operator replaces by itself, if its automatic upgrade is on.
DRIVERS = {GPU: "nvidia-driver-daemonset", OFED: "mofed-"}
TITLES = {GPU: "the GPU Operator's new pods", OFED: "the Network Operator's new driver"}
DONE, FAILED = "upgrade-done", "upgrade-failed"


def _name(gate: str, ending: str) -> str:
    return f"nvidia.com/{gate}-driver-upgrade{ending}"


def on(node: Object) -> dict[str, bool]:
    """Its closed gates, each with whether the label that holds the operator off is ours. A user's own stays."""
    return dict(records.read(node, records.GATE).get("gates", {}))


def owed(node: Object) -> list[str]:
    return [f"take {TITLES[gate]}" for gate in on(node)]


def concerning(node: Object, gates: Sequence[str]) -> list[str]:
    record = records.Record.on(node) or records.Record()
    return [gate for gate in gates if (record.gpus if gate == GPU else record.hcas)]


def close(api: Api, node: Object, gates: Sequence[str]) -> None:
    labels = node["metadata"]["labels"]
    closed = {**{gate: labels.get(_name(gate, ".skip")) != "true" for gate in gates}, **on(node)}
    metadata = {
        "labels": {_name(gate, ".skip"): "true" for gate in closed},
        "annotations": {records.GATE: records.encode({"gates": closed})},
    }
    api.patch(f"/api/v1/nodes/{node['metadata']['name']}", {"metadata": metadata})


def hand_over(api: Api, name: str, seconds: float, progress: Callable[[str], None]) -> None:
    path = f"/api/v1/nodes/{name}"
    node = api.get(path)
    gates = on(node)
    if not gates:
        return
    ours = [gate for gate in gates if gates[gate]]
    # Without this annotation the operator would uncordon the node before it is proven.
    stay = {_name(gate, ".node-initial-state.unschedulable"): "true" for gate in ours}
    api.patch(path, {"metadata": {"labels": {_name(gate, ".skip"): None for gate in ours}, "annotations": stay}})
    started = last_word = time.monotonic()
    try:
        while reason := next((one for gate in gates for one in _advance(api, api.get(path), gate, gate in ours)), None):
            if time.monotonic() - started > seconds:
                raise Refusal(f"after {seconds} s, {reason}")
            if time.monotonic() - last_word > 30:
                last_word = time.monotonic()
                progress(f"{name}: {reason}")
            time.sleep(1)
    except Refusal:
        close(api, node, [])
        raise
    api.patch(
        path, {"metadata": {"annotations": dict.fromkeys([records.GATE, *stay])}, "spec": {"unschedulable": True}}
    )


def _wanted_images(api: Api, gate: str) -> dict[str, str | None]:
    """By DaemonSet, the version that the policy names."""
    if gate == OFED:
        return {DRIVERS[OFED]: dig(api.get(rdma_stack.POLICY_PATH), "spec.ofedDriver.version")}
    spec = next(iter(api.items(stacks.CLUSTER_POLICIES)), {}).get("spec")
    return {DRIVERS[GPU]: dig(spec, "driver.version"), "nvidia-container-toolkit": dig(spec, "toolkit.version")}


def _advance(api: Api, node: Object, gate: str, with_driver: bool) -> Iterator[str]:
    """Replaces the node's outdated pods, and yields what it still waits for."""
    namespace = NAMESPACES[gate]
    state = node["metadata"]["labels"].get(_name(gate, "-state"))
    sets = {one["metadata"]["name"]: one for one in api.items(f"/apis/apps/v1/namespaces/{namespace}/daemonsets")}
    for start, version in _wanted_images(api, gate).items():
        for name, daemon_set in sets.items():
            images = " ".join(one["image"] for one in daemon_set["spec"]["template"]["spec"]["containers"])
            if name.startswith(start) and version and str(version) not in images:
                yield f"the operator has not given {name} the version {version} yet."
    here = api.items(f"/api/v1/namespaces/{namespace}/pods", fieldSelector=f"spec.nodeName={node['metadata']['name']}")
    drivers = [pod for pod in here if pod["metadata"]["name"].startswith(DRIVERS[gate])]
    if with_driver and state == FAILED and not any(pods.is_outdated(pod, sets) for pod in drivers):
        raise Refusal(" ".join([f"the operator says {FAILED}.", *(pods.explain(api, pod) for pod in drivers)]))
    if with_driver:
        for pod in drivers:
            if pods.is_outdated(pod, sets) and state in (None, FAILED):
                api.delete(pods.path(pod))
            if pods.is_outdated(pod, sets) or not holds(pod, "Ready"):
                yield f"its driver is being replaced ({state or pods.explain(api, pod)})."
    if with_driver and state not in (None, DONE):
        yield f"the operator has it at {state}."
    outdated = [pod for pod in here if pod not in drivers and pods.is_outdated(pod, sets)]
    for pod in outdated:
        api.delete(pods.path(pod))
    yield from (f"{pods.name(pod)} is being replaced." for pod in outdated)
