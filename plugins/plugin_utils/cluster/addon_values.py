"""The add-ons' Helm values, which follow from who owns each layer. `options` are a role's variables."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils import versions
from ..data import dig, fingerprint, merge
from ..devices.sharing import MIG_MAP, config_reference
from . import nodes
from .nodes import EVERYWHERE

PULL_SECRET = "gpufleet-registries"
STANDING_TAINTS = ["node-role.kubernetes.io/control-plane", "node.kubernetes.io/unschedulable"]
OPERATOR_TOOLKIT_ENVIRONMENT = {
    "ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED": "false",
    # `containerd config dump` may report a version above the file's, and a drop-in of that version stops containerd.
    "RUNTIME_CONFIG_SOURCE": "file",
}
# Runs wait for rollouts, and at the charts' one node at a time a large fleet would take hours.
ROLLOUT = {"rollingUpdate": {"maxUnavailable": "10%"}}
# By add-on, the values with which a pod is replaced only when we delete it.
ON_DELETE: dict[str, dict[str, Any]] = {
    "gpu_operator": {"daemonsets": {"updateStrategy": "OnDelete"}},
    "device_plugin": {"updateStrategy": {"type": "OnDelete"}},
}


def sources_map(options: Mapping[str, Any]) -> str:
    """Named after its content, so that other sources are another driver to the operator."""
    return f"gpufleet-sources-{fingerprint(options['package_sources'])}"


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


def _calico(options: Mapping[str, Any]) -> dict[str, Any]:
    network = {
        "bgp": "Disabled",
        "ipPools": [{"cidr": options["pod_subnet"], "encapsulation": "VXLAN"}],
        # It would take the first interface that it finds, which may be IPoIB.
        "nodeAddressAutodetectionV4": {"kubernetes": "NodeInternalIP"},
    }
    tolerations = _tolerating(options["tolerated_taints"])
    extras = {name: {"enabled": False} for name in ("apiServer", "goldmane", "whisker")}
    return {"installation": {"calicoNetwork": network, "controlPlaneTolerations": tolerations}, **extras}


def _cilium(_options: Mapping[str, Any]) -> dict[str, Any]:
    # Its own pool would be 10.0.0.0/8, and as the only CNI it would remove Multus's config.
    return {"ipam": {"mode": "kubernetes"}, "cni": {"exclusive": False}, "operator": {"replicas": 1}}


def _gpu_operator(options: Mapping[str, Any]) -> dict[str, Any]:
    values = {
        **_node_feature_discovery(options),
        "cdi": {"enabled": True},
        "daemonsets": {"tolerations": EVERYWHERE, **ROLLOUT},
        "dcgmExporter": {"enabled": True},
        "driver": {"enabled": options["owns_driver"]},
        "toolkit": {"enabled": options["owns_toolkit"]},
    }
    if options["owns_driver"]:
        values["driver"].update(_operator_driver(options))
    config = config_reference(options["config_maps"])
    if config:
        values.update(mig={"strategy": ""}, devicePlugin={"config": config})
    if MIG_MAP in options["config_maps"]:
        values["migManager"] = {"config": {"name": MIG_MAP}}
    if options["owns_toolkit"] and len(versions.numbers(options["toolkit_version"] or "")) == 3:
        values["toolkit"]["version"] = f"v{versions.upstream(options['toolkit_version'])}"
    if options["owns_toolkit"]:
        socket = {"CONTAINERD_SOCKET": options["containerd_socket"]} if options["containerd_socket"] else {}
        variables = {**OPERATOR_TOOLKIT_ENVIRONMENT, **socket}
        values["toolkit"]["env"] = [{"name": key, "value": text} for key, text in variables.items()]
    return values


def _operator_driver(options: Mapping[str, Any]) -> dict[str, Any]:
    wanted = {
        "version": options["driver_version"],
        "kernelModuleType": options["driver_modules"] != "auto" and options["driver_modules"],
        "repoConfig": options["package_sources"] and {"configMapName": sources_map(options)},
        "rdma": options["peermem"] != "none" and {"enabled": True, "useHostMofed": options["peermem"] == "host"},
    }
    return {key: value for key, value in wanted.items() if value}


def with_restart_marks(values: dict[str, Any]) -> dict[str, Any]:
    """The operator restarts its plugin for a new environment, but not for a new config."""
    configs = dig(values, "devicePlugin.config.data")
    mark = {"name": "GPUFLEET_CONFIG", "value": fingerprint(configs)}
    marked = {part: {"env": [*(dig(values, [part, "env"]) or []), mark]} for part in ("devicePlugin", "gfd")}
    return merge(values, marked) if configs else values


def _network_operator(options: Mapping[str, Any]) -> dict[str, Any]:
    # The GPU Operator's NFD labels Mellanox cards without the rule.
    values = merge(_node_feature_discovery(options), {"nfd": {"deployNodeFeatureRules": options["owns_nfd"]}})
    sriov = {
        "operator": {"tolerations": _tolerating(options["tolerated_taints"])},
        # Its drain evicts every GPU pod, and ends by lifting anyone's cordon. We close and drain the node ourselves.
        "sriovOperatorConfig": {"disableDrain": True},
    }
    enabled = {"sriovNetworkOperator": {"enabled": True}, "sriov-network-operator": sriov}
    return {**values, **enabled} if options["sriov"] else values


def _device_plugin(options: Mapping[str, Any]) -> dict[str, Any]:
    here = [
        {"key": nodes.GPU_LABEL, "operator": "In", "values": ["true"]},
        {"key": nodes.LEGACY_LABEL, "operator": "DoesNotExist"},
    ]
    terms = {"nodeSelectorTerms": [{"matchExpressions": here}]}
    by_cdi = options["list_strategy"].startswith("cdi")
    config = config_reference(options["config_maps"])
    runs_nfd = options["feature_discovery"] and options["owns_nfd"]
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
        "tolerations": EVERYWHERE,
        "deviceListStrategy": options["list_strategy"],
        # It makes the plugin privileged, as the toolkit demands, and lets pods keep their GPUs when systemd reloads.
        "compatWithCPUManager": True,
        # Docker has no RuntimeClass.
        **({"runtimeClassName": "nvidia", "nvidiaDriverRoot": "/"} if by_cdi else {}),
        **({"config": config} if config else {}),
        "updateStrategy": ROLLOUT,
        "gfd": {"enabled": options["feature_discovery"]},
        "nfd": {"enabled": runs_nfd, **({"worker": {"tolerations": EVERYWHERE}} if runs_nfd else {})},
    }


def pull_secrets(addon: str) -> dict[str, Any]:
    """Each chart wants them in its own form."""
    names = {"imagePullSecrets": [PULL_SECRET]}
    references = {"imagePullSecrets": [{"name": PULL_SECRET}]}
    operands = "operator validator driver toolkit devicePlugin dcgm dcgmExporter gfd migManager".split()
    known: dict[str, dict[str, Any]] = {
        "gpu_operator": {**dict.fromkeys(operands, names), "node-feature-discovery": references},
        "network_operator": {**names, "node-feature-discovery": references, "sriov-network-operator": names},
        "device_plugin": {**references, "nfd": references},
    }
    return known.get(addon, {})


DERIVATIONS = {
    "flannel": _flannel,
    "calico": _calico,
    "cilium": _cilium,
    "gpu_operator": _gpu_operator,
    "network_operator": _network_operator,
    "device_plugin": _device_plugin,
}
