"""The add-ons' releases, with values that follow from who owns each layer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils import catalog, versions
from ...module_utils.errors import Refusal
from ..data import dig, merge
from . import helm, helm_storage, nodes, resources
from .api import Api, Object
from .helm import Release

OWN_NAMESPACES = {"flannel": "kube-flannel", "gpu_operator": "gpu-operator", "network_operator": "network-operator"}
# Before Kubernetes 1.17 the plugin's priority class works only there.
NAMESPACES = {**OWN_NAMESPACES, "device_plugin": "kube-system"}
RKE2_SOCKET = "/run/k3s/containerd/containerd.sock"
# A node's agents must run whatever its taints are. It also keeps a new taint from restarting them everywhere.
EVERYWHERE = [{"operator": "Exists"}]
STANDING_TAINTS = ["node-role.kubernetes.io/control-plane", "node.kubernetes.io/unschedulable"]
RUNTIME_CLASS = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": {"name": "nvidia"},
    "handler": "nvidia",
}
OPERATOR_TOOLKIT_ENVIRONMENT = {
    "ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED": "false",
    # `containerd config dump` may report a version above the file's, and a drop-in of that version stops containerd.
    "RUNTIME_CONFIG_SOURCE": "file",
}
OWNER_VARIABLES = {
    "driver.enabled": "nvidia_driver_source",
    "toolkit.enabled": "nvidia_container_toolkit_source",
}


def chart_name(addon: str) -> str:
    return "nvidia-" * (addon == "device_plugin") + addon.replace("_", "-")


def installed(api: Api, addon: str) -> helm_storage.Revision | None:
    return helm_storage.latest(api, chart_name(addon), NAMESPACES[addon])


def values(addon: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` are the role's variables without its prefix."""
    return merge(DERIVATIONS[addon](options), options["values"])


def release(addon: str, options: Mapping[str, Any]) -> Release:
    merged = values(addon, options)
    for path, variable in OWNER_VARIABLES.items() if addon == "gpu_operator" else []:
        if dig(merged, path) != dig(_gpu_operator(options), path):
            raise Refusal(f"gpu_operator_values sets {path} against {variable}. Remove it and set {variable} alone.")
    wanted = Release(
        name=chart_name(addon),
        namespace=NAMESPACES[addon],
        chart=chart_name(addon),
        repository=options["repository"],
        version=versions.text(options["version"], f"{addon}_version"),
        default_version=catalog.DEFAULT_VERSIONS[addon],
        values=merged,
    )
    return replace(wanted, disturbing=_disturbing(addon, merged))


def converge(api: Api | None, addon: str, options: Mapping[str, Any], run: helm.Run) -> dict[str, Any]:
    wanted = release(addon, options)
    labels = {"pod-security.kubernetes.io/enforce": "privileged"}
    namespace: Object = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": wanted.namespace, "labels": labels},
    }
    needs_class = addon == "gpu_operator" or wanted.values.get("runtimeClassName") == "nvidia"
    needed = [namespace] * (addon in OWN_NAMESPACES) + [RUNTIME_CLASS] * needs_class
    diffs = resources.apply(api, needed, check_mode=run.check_mode)
    result = helm.converge(api, wanted, run)
    return {**result, "changed": result["changed"] or bool(diffs), "diff": diffs + result.get("diff", [])}


def _tolerating(taints: Sequence[str]) -> list[dict[str, str]]:
    """For Deployments, which must still leave a node that is down."""
    return [{"key": key, "operator": "Exists"} for key in sorted({*STANDING_TAINTS, *taints})]


def _node_feature_discovery(options: Mapping[str, Any]) -> dict[str, Any]:
    tolerations = {"tolerations": _tolerating(options["tolerated_taints"])}
    values: dict[str, Any] = {"operator": tolerations, "nfd": {"enabled": options["owns_nfd"]}}
    if options["owns_nfd"]:
        values["node-feature-discovery"] = {
            "master": tolerations,
            "gc": tolerations,
            "worker": {"tolerations": EVERYWHERE},
        }
    return values


def _flannel(options: Mapping[str, Any]) -> dict[str, Any]:
    return {"podCidr": options["pod_subnet"]}


def _gpu_operator(options: Mapping[str, Any]) -> dict[str, Any]:
    values = {
        **_node_feature_discovery(options),
        "cdi": {"enabled": True},
        "daemonsets": {"tolerations": EVERYWHERE},
        "dcgmExporter": {"enabled": True},
        "driver": {"enabled": options["owns_driver"]},
        "toolkit": {"enabled": options["owns_toolkit"]},
    }
    if options["owns_driver"] and options["driver_version"]:
        values["driver"]["version"] = options["driver_version"]
    if options["owns_toolkit"]:
        socket = {"CONTAINERD_SOCKET": options["containerd_socket"]} if options["containerd_socket"] else {}
        variables = {**OPERATOR_TOOLKIT_ENVIRONMENT, **socket}
        values["toolkit"]["env"] = [{"name": key, "value": text} for key, text in variables.items()]
    return values


def _network_operator(options: Mapping[str, Any]) -> dict[str, Any]:
    # The GPU Operator's NFD labels Mellanox cards without the rule.
    return merge(_node_feature_discovery(options), {"nfd": {"deployNodeFeatureRules": options["owns_nfd"]}})


def _device_plugin(options: Mapping[str, Any]) -> dict[str, Any]:
    here = [
        {"key": nodes.GPU_LABEL, "operator": "In", "values": ["true"]},
        {"key": nodes.LEGACY_LABEL, "operator": "DoesNotExist"},
    ]
    terms = {"nodeSelectorTerms": [{"matchExpressions": here}]}
    by_cdi = options["list_strategy"].startswith("cdi")
    runs_nfd = options["feature_discovery"] and options["owns_nfd"]
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
        "tolerations": EVERYWHERE,
        "deviceListStrategy": options["list_strategy"],
        # It makes the plugin privileged, as the toolkit demands, and lets pods keep their GPUs when systemd reloads.
        "compatWithCPUManager": True,
        # Docker has no RuntimeClass.
        **({"runtimeClassName": "nvidia", "nvidiaDriverRoot": "/"} if by_cdi else {}),
        "gfd": {"enabled": options["feature_discovery"]},
        "nfd": {"enabled": runs_nfd, **({"worker": {"tolerations": EVERYWHERE}} if runs_nfd else {})},
    }


DERIVATIONS = {
    "flannel": _flannel,
    "gpu_operator": _gpu_operator,
    "network_operator": _network_operator,
    "device_plugin": _device_plugin,
}


def _disturbing(addon: str, values: Mapping[str, Any]) -> list[str]:
    if addon != "gpu_operator":
        return []
    owned = [layer for layer in ("driver", "toolkit") if dig(values, f"{layer}.enabled")]
    shared = ["version", "daemonsets", "cdi", "hostPaths", "validator"] if owned else []
    return [*OWNER_VARIABLES, "mig", "migManager", *owned, *shared]
