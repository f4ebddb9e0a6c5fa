"""The NicClusterPolicy: pools made from the recorded compute HCAs, and every selector replayed against every node."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils import catalog
from ...module_utils.errors import Refusal
from .. import report
from ..data import dig, merge
from . import stacks
from .api import MANAGER, Api, Object
from .records import Record, RecordedHca

RDMA_LABEL = "gpufleet.cluster/rdma"
POLICY_PATH = "/apis/mellanox.com/v1alpha1/nicclusterpolicies/nic-cluster-policy"
POOL_NAMES = {"infiniband": "rdma_ib", "ethernet": "rdma_roce"}
LINK_TYPES = {"infiniband": "infiniband", "ethernet": "ether"}
SELECTORS = ("vendors", "deviceIDs", "drivers", "ifNames", "linkTypes")
VARIABLE = "network_operator_policy"


@dataclass(frozen=True)
class Pool:
    resource: str
    shares: int
    selectors: Mapping[str, frozenset[str]]

    def selects(self, hca: RecordedHca) -> bool:
        """As the plugin does: exact values, any one of a selector's, and all selectors."""
        link_type = hca.netdev and LINK_TYPES[hca.link_layer]
        traits = dict(zip(SELECTORS, (hca.vendor_id, hca.device_id, hca.driver, hca.netdev, link_type)))
        return bool(hca.name) and all(traits[key] in values for key, values in self.selectors.items() if values)


def generate(nodes: Mapping[str, Record], shares: int) -> list[dict[str, Any]]:
    compute = [hca for record in nodes.values() for hca in record.hcas if hca.role == "compute" and hca.netdev]
    netdevs = {layer: sorted({str(hca.netdev) for hca in compute if hca.link_layer == layer}) for layer in POOL_NAMES}
    return [
        {
            "resourceName": POOL_NAMES[layer],
            "rdmaHcaMax": shares,
            "selectors": {"ifNames": names, "linkTypes": [LINK_TYPES[layer]]},
        }
        for layer, names in netdevs.items()
        if names
    ]


def user_pools(overrides: Mapping[str, Any]) -> list[Pool] | None:
    config = dig(overrides, "rdmaSharedDevicePlugin.config")
    return None if config is None else parse(config)


def parse(config: Any) -> list[Pool]:
    try:
        entries = (json.loads(config) if isinstance(config, str) else config)["configList"]
        return [_pool(entry) for entry in entries]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Refusal(
            f"{VARIABLE}: the plugin's config is not JSON with a configList of resourceName, rdmaHcaMax and "
            f"selectors ({type(error).__name__}: {error}). Correct it."
        ) from None


def _pool(entry: Mapping[str, Any]) -> Pool:
    name, selectors = entry["resourceName"], entry.get("selectors") or {"ifNames": entry["devices"]}
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise Refusal(f"{VARIABLE}: the plugin refuses the resource name {name!r}. Use letters, digits and _.")
    for key, values in selectors.items():
        if key not in SELECTORS or not isinstance(values, list):
            raise Refusal(f"{VARIABLE}: pool {name} has the selector {key}. Use lists of {', '.join(SELECTORS)}.")
    for value in set(selectors.get("linkTypes", [])) - set(LINK_TYPES.values()):
        raise Refusal(f"{VARIABLE}: linkTypes {value} of pool {name} matches nothing. Write infiniband or ether.")
    resource = f"{entry.get('resourcePrefix', 'rdma')}/{name}"
    return Pool(resource, int(entry["rdmaHcaMax"]), {key: frozenset(values) for key, values in selectors.items()})


def replay(pools: Sequence[Pool], nodes: Mapping[str, Record], *, generated: bool) -> dict[str, list[str]]:
    """The problems, by node."""
    problems: dict[str, list[str]] = {}
    for node, record in nodes.items():
        caught = [(pool, hca) for pool in pools for hca in record.hcas if pool.selects(hca)]
        barred = ("management", "nvswitch", *["storage"] * generated)
        fix = "Rename that interface, which is a compute port's name on another node" if generated else "Narrow it"
        found = [
            f"pool {pool.resource} would give pods the {hca.role} interface {hca.netdev}. {fix}."
            for pool, hca in caught
            if hca.role in barred
        ]
        names = ", ".join(str(hca.netdev) for hca in record.hcas if hca.role == "compute" and hca.netdev)
        if not caught and names:
            found.append(f"the selectors in {VARIABLE} match nothing here. Its compute interfaces are {names}.")
        if found:
            problems[node] = found
    return problems


def policy(nodes: Mapping[str, Record], options: Mapping[str, Any], operator_version: str) -> Object:
    """`options` are the role's variables without its prefix."""
    nodes = {name: record for name, record in nodes.items() if record.hcas}
    config = {"configList": generate(nodes, options["shares"])}
    pools = user_pools(options["policy"])
    problems = replay(parse(config) if pools is None else pools, nodes, generated=pools is None)
    if problems:
        raise Refusal("\n".join(report.by_cause(problems)))
    plugin = {
        "repository": options["image_repository"],
        "image": "k8s-rdma-shared-dev-plugin",
        "version": f"network-operator-v{operator_version.lstrip('v')}",
        "config": config,
    }
    spec: Object = {"tolerations": [{"operator": "Exists"}], "rdmaSharedDevicePlugin": plugin}
    if options["owns_driver"]:
        spec["ofedDriver"] = _driver(options, operator_version.lstrip("v"))
    if nodes:
        # Otherwise the plugin runs wherever there is a Mellanox card, and a management port may have a pool's name.
        terms = [{"matchExpressions": [{"key": RDMA_LABEL, "operator": "Exists"}]}]
        spec["nodeAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    spec = merge(spec, options["policy"])
    final = dig(spec, "rdmaSharedDevicePlugin.config")
    if isinstance(final, Mapping):
        spec["rdmaSharedDevicePlugin"] = {**spec["rdmaSharedDevicePlugin"], "config": json.dumps(final, indent=2)}
    metadata = {"name": POLICY_PATH.rpartition("/")[2]}
    return {"apiVersion": "mellanox.com/v1alpha1", "kind": "NicClusterPolicy", "metadata": metadata, "spec": spec}


def _driver(options: Mapping[str, Any], operator_version: str) -> Object:
    tag = dig(options["policy"], "ofedDriver.version") or catalog.DOCA_DRIVER_TAGS.get(operator_version)
    if not tag:
        raise Refusal(
            f"The driver image of Network Operator {operator_version} is unknown. Set ofedDriver.version in {VARIABLE}."
        )
    return {"repository": options["image_repository"], "image": "doca-driver", "version": tag}


def pools_of(live_policy: Object) -> list[Pool]:
    return user_pools(live_policy.get("spec", {})) or []


def live_pools(api: Api) -> list[Pool]:
    """From the policy, or else from the ConfigMap of a shared device plugin that runs without the operator."""
    pools = pools_of(api.get(POLICY_PATH))
    for agent in [] if pools else stacks.agents(api):
        maps = [dig(volume, "configMap.name") for volume in agent.pod.get("volumes", [])]
        for name in filter(None, maps if stacks.matches("rdma-shared", agent.name, agent.pod) else []):
            config = dig(api.get(f"/api/v1/namespaces/{agent.namespace}/configmaps/{name}"), ["data", "config.json"])
            pools += parse(config) if config else []
    return pools


def is_ours(live_policy: Object) -> bool:
    return any(entry["manager"] == MANAGER for entry in dig(live_policy, "metadata.managedFields", []))


def extended(live_policy: Object, old: Mapping[str, Record], new: Mapping[str, Record]) -> Object:
    """A patch that adds new nodes' interfaces to pools that we generated. Empty for any other pools."""
    pools = pools_of(live_policy) if is_ours(live_policy) else []
    compute = [hca for record in old.values() for hca in record.hcas if hca.role == "compute" and hca.netdev]
    generated = all(pool.resource.removeprefix("rdma/") in POOL_NAMES.values() for pool in pools)
    if not pools or not generated or not all(any(pool.selects(hca) for pool in pools) for hca in compute):
        return {}
    nodes = {name: record for name, record in {**old, **new}.items() if record.hcas}
    config = {"configList": generate(nodes, pools[0].shares)}
    problems = replay(parse(config), nodes, generated=True)
    if problems:
        raise Refusal("\n".join(report.by_cause(problems)))
    return (
        {} if parse(config) == pools else {"spec": {"rdmaSharedDevicePlugin": {"config": json.dumps(config, indent=2)}}}
    )
