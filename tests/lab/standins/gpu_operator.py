"""Turns the ClusterPolicy into operands. Like the real one, it says `ready` when it has found no GPU node."""

import json

import api
import driver_upgrade

POLICIES = "/apis/nvidia.com/v1/clusterpolicies"
# Only the NVIDIA runtime puts nvidia-smi in a container, as only it brings NVML to the real operands.
NEEDS_NVML = "nvidia-smi -L >/dev/null || { echo 'Failed to initialize NVML: ERROR_LIBRARY_NOT_FOUND'; exit 1; }; "
IDLE = "trap exit TERM; sleep 2147483647 & wait"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
OPERANDS = {
    "toolkit": ("nvidia-container-toolkit-daemonset", "k8s/container-toolkit:v1.20.0", IDLE),
    "devicePlugin": (
        "nvidia-device-plugin-daemonset",
        "k8s-device-plugin:v0.20.0",
        NEEDS_NVML + "exec sh /host/opt/lab/bin/enter gpu_plugin",
    ),
    "dcgmExporter": ("nvidia-dcgm-exporter", "k8s/dcgm-exporter:4.6.0-4.8.3-distroless", NEEDS_NVML + IDLE),
}


def environment(spec, section):
    found = {"NVIDIA_VISIBLE_DEVICES": "all", "CDI_ENABLED": str(spec["cdi"]["enabled"])}
    if section == "devicePlugin":
        config = spec[section].get("config", {})
        found.update(CONFIG_MAP=config.get("name", ""), DEFAULT_CONFIG=config.get("default", ""))
        found.update(MIG_STRATEGY=(spec.get("mig") or {}).get("strategy", ""))
    return {**found, **{entry["name"]: entry["value"] for entry in spec[section].get("env", [])}}


def reconcile():
    found = False
    for node in api.items("/api/v1/nodes"):
        labels = node["metadata"]["labels"]
        wanted = "feature.node.kubernetes.io/pci-10de.present" in labels
        wanted = wanted and labels.get("nvidia.com/gpu.deploy.operands") != "false"
        api.label(node, {"nvidia.com/gpu.present": "true" if wanted else None})
        found |= wanted
    for policy in api.items(POLICIES):
        spec = policy["spec"]
        ready = [
            api.daemon_set(
                name,
                f"nvcr.io/nvidia/{image}",
                command,
                environment(spec, section),
                spec["daemonsets"].get("updateStrategy", "RollingUpdate"),
                runtimeClassName="nvidia",
                nodeSelector={"nvidia.com/gpu.present": "true"},
                tolerations=spec["daemonsets"]["tolerations"],
            )
            for section, (name, image, command) in OPERANDS.items()
            if found and spec[section]["enabled"]
        ]
        if found and spec["driver"]["enabled"]:
            driver_upgrade.reconcile(spec)
        if found:
            has_label = {"matchExpressions": [{"key": "nvidia.com/mig.config", "operator": "Exists"}]}
            api.daemon_set(
                "nvidia-mig-manager",
                "nvcr.io/nvidia/cloud-native/k8s-mig-manager:v0.15.0",
                "exec sh /host/opt/lab/bin/enter mig_manager",
                {"SETTINGS": json.dumps(spec["migManager"].get("config", {}).get("name"))},
                affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [has_label]}}},
                tolerations=spec["daemonsets"]["tolerations"],
            )
        state = "ready" if all(ready) else "notReady"
        api.patch(f"{POLICIES}/{policy['metadata']['name']}/status", {"status": {"state": state}})


api.control(reconcile, "/api/v1/nodes", POLICIES, driver_upgrade.DAEMON_SETS)
