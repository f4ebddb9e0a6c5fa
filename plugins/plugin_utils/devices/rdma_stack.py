"""The RDMA stack in a live cluster: applying its policies and networks, and reading its pools."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.host import wait_until
from ..cluster import records, resources, stacks, uptake
from ..cluster.api import MANAGER, Api, Object, holds
from ..cluster.records import Record
from ..data import dig
from . import fabric, networks, nic_policies, rdma_pools
from .fabric import Fabric, Wishes
from .nic_policies import NODE_POLICY, POLICY_LABEL, Options, Policies
from .rdma_pools import SHARED, Pool

GROUP = f"/apis/{networks.MELLANOX}"
POLICY_PATH = f"{GROUP}/nicclusterpolicies/{nic_policies.NAME}"
# The operator brings nv-ipam's CRDs only once it runs, and its image may have to be pulled.
OPERATOR_SECONDS, HANDOVER_SECONDS = 600, 60


def is_ours(live_policy: Object) -> bool:
    return any(entry["manager"] == MANAGER for entry in dig(live_policy, "metadata.managedFields", []))


def stored_options(api: Api) -> Options | None:
    stored = records.read(api.get(POLICY_PATH), records.OPTIONS)
    return Options(**stored) if stored else None


def changes_driver(live_policy: Object, options: Options) -> bool:
    """Whether the operator would replace, add or remove its driver's pods."""
    if not live_policy:
        return False
    stored = records.read(live_policy, records.OPTIONS)
    if stored and Options(**stored).driver_inputs() != options.driver_inputs():
        return True
    wanted = nic_policies.driver_tag(options.operator_version, options.policy) if options.has_driver else None
    return bool(dig(live_policy, "spec.ofedDriver.version") != wanted)


def converge(
    api: Api | None, nodes: Sequence[Object], options: Options, *, disturb: bool, check_mode: bool
) -> dict[str, Any]:
    hardware = {node["metadata"]["name"]: (node, Record.on(node)) for node in nodes}
    fleet = {
        name: (record, Fabric.on(node) or fabric.resolve(Wishes(options.shares), record))
        for name, (node, record) in hardware.items()
        if record and record.hcas
    }
    if not fleet and "config" not in options.overrides(SHARED):
        raise Refusal("No Node has a record of a compute HCA. Run site, or give selectors in network_operator_policy.")
    policies = nic_policies.arrange(fleet, options)
    if api and not disturb and changes_driver(api.get(POLICY_PATH), options):
        return {"changed": False, "pending": ["change the Network Operator's RDMA driver"]}
    diffs = _apply_policies(api, nodes, policies, options.policy, check_mode)
    diffs += _apply_networks(api, [one for _record, one in fleet.values()], check_mode)
    if api and not check_mode:
        uptake.wait(api, uptake.NETWORK_OPERATOR, OPERATOR_SECONDS)
    unnamed = [name for name, (record, _fabric) in fleet.items() if check_mode and record.has_unnamed_rails]
    if unnamed:
        diffs.append({"prepared": f"The RDMA interfaces of {', '.join(sorted(unnamed))}: known after install\n"})
    return {"changed": bool(diffs), "diff": diffs}


def _apply_policies(
    api: Api | None, nodes: Sequence[Object], policies: Policies, given: Mapping[str, Any], check_mode: bool
) -> list[Any]:
    """Two plugins on one node would fight over a socket, so the old one leaves before the new one is sent."""
    labels = {node["metadata"]["name"]: node["metadata"].get("labels", {}).get(POLICY_LABEL) for node in nodes}
    moving = [name for name, value in labels.items() if value != policies.labels.get(name)]
    diffs = resources.prune(api, [NODE_POLICY], policies.of_nodes, check_mode=check_mode)
    if policies.of_nodes:
        diffs += resources.apply(api, [policies.cluster], check_mode=check_mode, given=given)
    if api and moving and not check_mode:
        _label(api, dict.fromkeys(name for name in moving if labels[name]))
        awaited = {node["metadata"]["name"] for node in nodes if holds(node, "Ready")} & set(moving)
        wait_until(lambda: not awaited & _plugin_nodes(api), HANDOVER_SECONDS)
        _label(api, {name: policies.labels.get(name) for name in moving})
    diffs += resources.apply(api, policies.of_nodes or [policies.cluster], check_mode=check_mode, given=given)
    return diffs + [{"prepared": f"move {name} to {policies.labels.get(name, nic_policies.NAME)}\n"} for name in moving]


def _label(api: Api, values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        api.patch(f"/api/v1/nodes/{name}", {"metadata": {"labels": {POLICY_LABEL: value}}})


def _plugin_nodes(api: Api) -> set[str]:
    pods = api.items(f"/api/v1/namespaces/{networks.NAMESPACE}/pods")
    ours = ("rdma-shared-dp-ds", "network-operator-sriov-device-plugin")
    return {pod["spec"].get("nodeName") for pod in pods if pod["metadata"]["name"].startswith(ours)}


def _apply_networks(api: Api | None, fabrics: Sequence[Fabric], check_mode: bool) -> list[Any]:
    names = sorted({network["namespace"] for one in fabrics for network in one.networks.values()} - {"default"})
    missing = [name for name in names if not (api and api.get(f"/api/v1/namespaces/{name}"))]
    objects = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in missing]
    return resources.apply(
        api,
        objects + fabric.network_objects(fabrics),
        check_mode=check_mode,
        kind_seconds=OPERATOR_SECONDS,
        given=fabric.raw_configs(fabrics),
    )


class LivePools:
    """From the policies, or else from the ConfigMap of a shared device plugin that runs without the operator."""

    def __init__(self, api: Api) -> None:
        specs = [one.get("spec", {}) for one in (api.get(POLICY_PATH), *api.items(f"{GROUP}/nicnodepolicies"))]
        configs = [(spec.get("nodeSelector", {}), dig(spec, [SHARED, "config"])) for spec in specs]
        self.placed = [(selector, rdma_pools.parse(config)) for selector, config in configs if config]
        self.placed = self.placed or [({}, rdma_pools.parse(config)) for config in _loose_configs(api)]

    def on(self, node: Object) -> list[Pool]:
        labels = dig(node, "metadata.labels", {}).items()
        return [pool for selector, pools in self.placed if selector.items() <= labels for pool in pools]


def _loose_configs(api: Api) -> Iterable[str]:
    for agent in stacks.agents(api):
        if not stacks.matches("rdma-shared", agent.name, agent.pod):
            continue
        for name in filter(None, (dig(volume, "configMap.name") for volume in agent.pod.get("volumes", []))):
            config = dig(api.get(f"/api/v1/namespaces/{agent.namespace}/configmaps/{name}"), ["data", "config.json"])
            if config:
                yield (config)
