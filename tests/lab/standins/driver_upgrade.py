"""The GPU Operator's driver and its automatic upgrade, which deletes a node's GPU pods and uncordons it at the end."""

import api

DAEMON_SETS, NAME = f"/apis/apps/v1/namespaces/{api.NAMESPACE}/daemonsets", "nvidia-driver-daemonset"
STATE, SKIP = "nvidia.com/gpu-driver-upgrade-state", "nvidia.com/gpu-driver-upgrade.skip"
WAS_CORDONED = "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable"


def reconcile(spec):
    image = f"nvcr.io/nvidia/driver:{spec['driver']['version']}-ubuntu24.04"
    placement = {"nodeSelector": {"nvidia.com/gpu.present": "true"}, "tolerations": spec["daemonsets"]["tolerations"]}
    command = "exec sh /host/opt/lab/bin/enter driver_container"
    api.daemon_set(NAME, image, command, {"VERSION": spec["driver"]["version"]}, "OnDelete", **placement)
    for pod in api.items(f"/api/v1/namespaces/{api.NAMESPACE}/pods?labelSelector=app={NAME}"):
        if pod["spec"].get("nodeName") and "deletionTimestamp" not in pod["metadata"]:
            advance(pod, pod["spec"]["containers"][0]["image"] == image)


def advance(driver, is_current):
    path = f"/api/v1/nodes/{driver['spec']['nodeName']}"
    node = api.get(path)
    labels, state = node["metadata"]["labels"], node["metadata"]["labels"].get(STATE)

    def move(to, annotations=None, **spec):
        api.patch(path, {"metadata": {"labels": {STATE: to}, "annotations": annotations or {}}, "spec": spec})

    if not is_current and state in (None, "upgrade-done"):
        move("upgrade-required", {WAS_CORDONED: "true"} if node["spec"].get("unschedulable") else {})
    elif state == "upgrade-required" and labels.get(SKIP) != "true":
        move("pod-restart-required", unschedulable=True)
        for pod in api.items(f"/api/v1/pods?fieldSelector=spec.nodeName={node['metadata']['name']}"):
            if pod["metadata"]["name"].startswith("nvidia-") or "nvidia.com/gpu" in str(pod["spec"]["containers"]):
                api.delete("/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"]))
    elif state == "pod-restart-required" and is_current and driver["status"]["phase"] == "Running":
        stays = WAS_CORDONED in node["metadata"]["annotations"]
        move("upgrade-done", {WAS_CORDONED: None}, unschedulable=stays or None)
    elif not state:
        move("upgrade-done")
