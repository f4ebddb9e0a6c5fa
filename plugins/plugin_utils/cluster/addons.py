"""The add-ons' releases, and the objects that go with them."""

import base64
import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ...module_utils import catalog, registries, versions
from ...module_utils.errors import Refusal
from ..data import dig, merge
from ..devices import rdma_stack, sriov
from . import addon_values, disturbance, helm, helm_storage, helm_values, resources, uptake
from .api import Api, Object
from .disturbance import OWNER_VARIABLES, Disturbance
from .helm import Release

POD_NETWORKS = ("flannel", "calico", "cilium")
NAMESPACES = {
    "flannel": "kube-flannel",
    "calico": "tigera-operator",
    "cilium": "kube-system",
    "gpu_operator": "gpu-operator",
    "network_operator": "network-operator",
    # Before Kubernetes 1.17 the plugin's priority class works only there.
    "device_plugin": "kube-system",
}
CHARTS = {"calico": "tigera-operator", "device_plugin": "nvidia-device-plugin"}
ADDON_LABEL = "gpufleet.cluster/addon"
SRIOV_ENABLED = "sriovNetworkOperator.enabled"
RKE2_SOCKET = "/run/k3s/containerd/containerd.sock"
RUNTIME_CLASS = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": {"name": "nvidia"},
    "handler": "nvidia",
}


def chart_name(addon: str) -> str:
    return CHARTS.get(addon, addon.replace("_", "-"))


def installed(api: Api, addon: str) -> helm_storage.Revision | None:
    return helm_storage.latest(api, chart_name(addon), NAMESPACES[addon])


def values(addon: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` are the role's variables without its prefix."""
    secrets = addon_values.pull_secrets(addon) if registries.logins(options.get("registries", [])) else {}
    merged = merge(addon_values.DERIVATIONS[addon](options), secrets, options["values"])
    if options.get("gated"):
        # Last, since a user's own strategy would restart pods on nodes that still have jobs.
        merged = merge(merged, addon_values.ON_DELETE[addon])
    return addon_values.with_restart_marks(merged) if addon == "gpu_operator" else merged


def release(addon: str, options: Mapping[str, Any]) -> Release:
    merged = values(addon, options)
    for problem in helm_values.removed(addon, options["values"]):
        raise Refusal(problem)
    if addon == "gpu_operator":
        for path, variable in OWNER_VARIABLES.items():
            if dig(merged, path) != dig(addon_values.DERIVATIONS[addon](options), path):
                raise Refusal(
                    f"gpu_operator_values sets {path} against {variable}. Remove it and set {variable} alone."
                )
    return Release(
        name=chart_name(addon),
        namespace=NAMESPACES[addon],
        chart=chart_name(addon),
        repository=options["repository"],
        version=versions.text(options["version"], f"{addon}_version"),
        default_version=catalog.DEFAULT_VERSIONS[addon],
        values=merged,
        rolls_back=True,
        given=options["values"],
        crd_chart="crd.projectcalico.org.v1" if addon == "calico" else None,
    )


def changes_owner(api: Api, wanted: Release) -> bool:
    """Then the operator adds or removes a layer on all nodes at once."""
    current = helm_storage.latest(api, wanted.name, wanted.namespace)
    return bool(current and any(dig(current.values, path) != dig(wanted.values, path) for path in OWNER_VARIABLES))


def namespaces(addon: str) -> list[Object]:
    metadata = {"name": NAMESPACES[addon], "labels": {"pod-security.kubernetes.io/enforce": "privileged"}}
    return (
        [] if NAMESPACES[addon] == "kube-system" else [{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}]
    )


def config_map(addon: str, name: str, data: Mapping[str, str]) -> Object:
    metadata = {"name": name, "namespace": NAMESPACES[addon], "labels": {ADDON_LABEL: addon}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": dict(data)}


def converge(api: Api | None, addon: str, options: Mapping[str, Any], run: helm.Run) -> dict[str, Any]:
    wanted = replace(guarded(api, addon, release(addon, options)), timeout=options["timeout"])
    if api and addon == "network_operator":
        wanted = replace(wanted, prepare=partial(_retire_sriov, api, wanted))
    needed = namespaces(addon)
    if addon == "gpu_operator" or wanted.values.get("runtimeClassName") == "nvidia":
        needed.append(RUNTIME_CLASS)
    if addon == "gpu_operator" and options["owns_driver"] and options["package_sources"]:
        needed.append(config_map(addon, addon_values.sources_map(options), options["package_sources"]))
    logins = registries.logins(options["registries"]) if addon_values.pull_secrets(addon) else {}
    if logins:
        needed.append(_pull_secret(addon, logins))
    diffs = resources.apply(api, needed, check_mode=run.check_mode)
    result = helm.converge(api, wanted, run)
    if api and addon == "gpu_operator" and not run.check_mode:
        uptake.wait(api, uptake.GPU_OPERATOR, wanted.timeout)
    # The pods of a node that has yet to be drained still use the old ones.
    if api and not result["pending"] and not options["gated"]:
        for kind in ("configmaps", "secrets"):
            diffs += _drop_unused(api, addon, kind, json.dumps(wanted.values), run.check_mode)
    return {
        **result,
        "pull_secrets": ([addon_values.PULL_SECRET] if logins else []),
        "changed": result["changed"] or bool(diffs),
        "diff": diffs + result.get("diff", []),
    }


def _retire_sriov(api: Api, wanted: Release, running_values: Mapping[str, Any]) -> None:
    if dig(running_values, SRIOV_ENABLED) and not dig(wanted.values, SRIOV_ENABLED):
        sriov.retire(api, wanted.timeout)


def _pull_secret(addon: str, logins: Mapping[str, Any]) -> Object:
    text = base64.b64encode(json.dumps({"auths": logins}).encode()).decode()
    made = config_map(addon, addon_values.PULL_SECRET, {".dockerconfigjson": text})
    return {**made, "kind": "Secret", "type": "kubernetes.io/dockerconfigjson"}


def _drop_unused(api: Api, addon: str, kind: str, values: str, check_mode: bool) -> list[dict[str, str]]:
    folder = f"/api/v1/namespaces/{NAMESPACES[addon]}/{kind}"
    names = [one["metadata"]["name"] for one in api.items(folder, labelSelector=f"{ADDON_LABEL}={addon}")]
    unused = [name for name in names if json.dumps(name) not in values]
    if not check_mode:
        for name in unused:
            api.delete(f"{folder}/{name}")
    return [{"prepared": f"delete {kind}/{name}\n"} for name in unused]


def _judge(api: Api, addon: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> Disturbance:
    if addon == "gpu_operator":
        return disturbance.of_gpu_operator(before, after, api.items("/api/v1/nodes"))
    if addon == "device_plugin":
        return disturbance.of_device_plugin(before, after, api.items("/api/v1/nodes"))
    if addon == "network_operator":
        return disturbance.of_network_operator(before, after, api.get(rdma_stack.POLICY_PATH))
    return Disturbance()


def disturbance_of(api: Api, addon: str, wanted: Release, version: str) -> Disturbance:
    current = installed(api, addon)
    return _judge(api, addon, *helm.sides(wanted, current, version)) if current else Disturbance()


def guarded(api: Api | None, addon: str, wanted: Release) -> Release:
    """The release, knowing what its change would stop in this cluster."""
    return replace(wanted, judge=lambda before, after: _judge(api, addon, before, after).paths) if api else wanted
