"""Which changes of an add-on's release would stop jobs. A value that is not known to be harmless counts as one.

Paths are those of the Helm values, and stand for all below them. `version` is the chart's.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..data import changed_paths, dig
from ..devices import sharing
from .api import Object

Values = Mapping[str, Any]
OWNER_VARIABLES = {
    "driver.enabled": "nvidia_driver_source",
    "toolkit.enabled": "nvidia_container_toolkit_source",
}
# Where an operator's own Deployments run, and how they log.
CONTROLLERS = [
    *(f"operator.{name}" for name in "tolerations affinity nodeSelector resources logging imagePullSecrets".split()),
    "node-feature-discovery.master.tolerations",
    "node-feature-discovery.gc.tolerations",
]
# Nothing that a job needs is restarted for these.
GPU_ALWAYS = [
    *CONTROLLERS,
    "dcgm",
    "dcgmExporter",
    "nodeStatusExporter",
    "daemonsets.updateStrategy",
    "daemonsets.rollingUpdate",
]
# These restart the plugin, and pods keep their GPUs through that. But the MPS daemon takes the plugin's values, and
# leaves its node when feature discovery drops a label.
GPU_PLUGIN = ["devicePlugin", "gfd"]
# These reach the pods of the driver and the toolkit, so they are harmless only where the hosts have both layers.
GPU_HOST_LAYERS = [
    *"version operator daemonsets validator cdi hostPaths psa".split(),
    *"driver toolkit gds gdrcopy nfd node-feature-discovery".split(),
]
# The values that sharing brings with it. Without a strategy here, the plugin takes that of each node's config.
SHARING_VALUES = {"mig.strategy": "", "migManager.config.name": sharing.MIG_MAP}
NETWORK_ALWAYS = [
    *CONTROLLERS,
    "sriovNetworkOperator.enabled",
    "sriov-network-operator.operator.tolerations",
    "sriov-network-operator.sriovOperatorConfig.disableDrain",
]
PLUGIN_ALWAYS = ["updateStrategy"]


@dataclass(frozen=True)
class Disturbance:
    """The changed paths that stop jobs: on every node that the add-on serves, or only on those that run MPS."""

    everywhere: list[str] = field(default_factory=list)
    under_mps: list[str] = field(default_factory=list)

    @property
    def paths(self) -> list[str]:
        return sorted({*self.everywhere, *self.under_mps})


def outside(paths: Iterable[str], harmless: Sequence[str]) -> list[str]:
    return [path for path in paths if not any(path == one or path.startswith(f"{one}.") for one in harmless)]


def of_gpu_operator(before: Values, after: Values, nodes: Sequence[Object]) -> Disturbance:
    changed = [path for path in changed_paths(before, after) if not _comes_with_sharing(path, before, after)]
    owns_layer = any(dig(values, path, True) for values in (before, after) for path in OWNER_VARIABLES)
    harmless = [*GPU_ALWAYS, *GPU_PLUGIN] if owns_layer else [*GPU_ALWAYS, *GPU_PLUGIN, *GPU_HOST_LAYERS]
    runs_mps = _runs_mps(nodes, dig(before, "devicePlugin.config") or {})
    return Disturbance(outside(changed, harmless), outside(changed, GPU_ALWAYS) if runs_mps else [])


def of_device_plugin(before: Values, after: Values, nodes: Sequence[Object]) -> Disturbance:
    if not _runs_mps(nodes, before.get("config") or {}):
        return Disturbance()
    return Disturbance(under_mps=outside(changed_paths(before, after), PLUGIN_ALWAYS))


def of_network_operator(before: Values, after: Values, live_policy: Object) -> Disturbance:
    if not dig(live_policy, "spec.ofedDriver"):
        return Disturbance()
    return Disturbance(everywhere=outside(changed_paths(before, after), NETWORK_ALWAYS))


def _comes_with_sharing(path: str, before: Values, after: Values) -> bool:
    return path in SHARING_VALUES and all(
        dig(values, path) in (None, SHARING_VALUES[path]) for values in (before, after)
    )


def _runs_mps(nodes: Sequence[Object], config: Values) -> bool:
    """`config` is the running release's. A node's record comes first, and the release that starts its MPS follows."""
    if config.get("name") == sharing.NODE_MAP:
        return any(map(sharing.records_mps, nodes))
    if config.get("name") == sharing.PLUGIN_MAP:
        return any(map(sharing.selects_mps_by_label, nodes))
    return bool(config.get("name") or config.get("map")) and any(map(sharing.has_mps_label, nodes))
