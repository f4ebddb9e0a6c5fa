"""Secondary networks: their definitions in the inventory, and the objects that those become."""

import ipaddress
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils.errors import Refusal
from ..cluster.api import Object
from ..cluster.resources import OURS

VARIABLE, NAMESPACE = "gpufleet_networks", "network-operator"
MELLANOX, SRIOV = "mellanox.com/v1alpha1", "sriovnetwork.openshift.io/v1"
ATTACHMENT = ("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition")
ADDRESS_POOL, SRIOV_POLICY = ("nv-ipam.nvidia.com/v1alpha1", "IPPool"), (SRIOV, "SriovNetworkNodePolicy")
ADDRESSING = ("subnet", "addresses_per_node", "gateway")
MAX_INFINIBAND_FUNCTIONS = 16


@dataclass(frozen=True)
class Type:
    kind: tuple[str, str]
    link_layer: str | None
    required: tuple[str, ...]
    optional: tuple[str, ...]


TYPES = {
    "ipoib": Type((MELLANOX, "IPoIBNetwork"), "infiniband", ("interface", "subnet"), ADDRESSING),
    "macvlan": Type((MELLANOX, "MacvlanNetwork"), "ethernet", ("interface", "subnet"), (*ADDRESSING, "mtu")),
    "host_device": Type((MELLANOX, "HostDeviceNetwork"), None, ("subnet",), (*ADDRESSING, "interfaces")),
    "sriov": Type(
        (SRIOV, "SriovNetwork"), "ethernet", ("subnet",), (*ADDRESSING, "interfaces", "virtual_functions", "vlan")
    ),
    "sriov_ib": Type(
        (SRIOV, "SriovIBNetwork"), "infiniband", ("subnet",), (*ADDRESSING, "interfaces", "virtual_functions")
    ),
    "raw": Type(ATTACHMENT, None, ("config",), ("resource",)),
}
KINDS = [*(one.kind for one in TYPES.values()), SRIOV_POLICY, ADDRESS_POOL]
FIELDS: dict[str, dict[str, Any]] = {
    **{name: {"type": "str"} for name in ("type", "interface", "subnet", "gateway", "resource")},
    "namespace": {"type": "str", "default": "default"},
    "interfaces": {"type": "list", "elements": "str"},
    "addresses_per_node": {"type": "int", "default": 16},
    "virtual_functions": {"type": "int", "default": 8},
    "mtu": {"type": "int"},
    "vlan": {"type": "int"},
    "config": {"type": "raw"},
}
RANGES = {"addresses_per_node": (2, 65536), "virtual_functions": (1, 127), "mtu": (576, 9216), "vlan": (0, 4094)}
NAME = r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?"
Network = dict[str, Any]


def label(name: str) -> str:
    return f"gpufleet.cluster/network-{name}"


def resource_name(name: str) -> str:
    return name.replace("-", "_")


def is_sriov(network: Mapping[str, Any]) -> bool:
    return str(network["type"]).startswith("sriov")


def parse(name: str, given: object) -> Network:
    place = f"{name} in {VARIABLE}"
    if not re.fullmatch(NAME, name):
        raise Refusal(f"{place} cannot be a network's name. Use up to 40 of a-z, 0-9 and hyphens.")
    if not isinstance(given, Mapping) or str(given.get("type")) not in TYPES:
        raise Refusal(f"{place} needs a type. Use one of: {', '.join(TYPES)}.")
    kind = TYPES[given["type"]]
    allowed = dict.fromkeys(("type", "namespace", *kind.required, *kind.optional))
    for key in given:
        if key not in allowed:
            raise Refusal(
                f"{place} has {key}, which a {given['type']} network does not take. Use: {', '.join(allowed)}."
            )
    for key in kind.required:
        if not given.get(key):
            raise Refusal(f"{place} lacks {key}. Add it.")
    given = {key: value for key, value in given.items() if value is not None}
    checked = ArgumentSpecValidator({key: FIELDS[key] for key in allowed}).validate(given)
    if checked.error_messages:
        raise Refusal(f"{place}: {checked.error_messages[0]}. Correct it.")
    network = {key: value for key, value in checked.validated_parameters.items() if value is not None}
    _check_values(network, place)
    return {**network, "config": _cni_config(network["config"], place)} if "config" in network else network


def _check_values(network: Network, place: str) -> None:
    ranges = {
        **RANGES,
        **({"virtual_functions": (1, MAX_INFINIBAND_FUNCTIONS)} if network["type"] == "sriov_ib" else {}),
    }
    for key, (least, most) in ranges.items():
        if not least <= network.get(key, least) <= most:
            raise Refusal(f"{place} has {key}: {network[key]}. Use {least} to {most}.")
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", network["namespace"]):
        raise Refusal(f"{place} has a namespace that is no name of one. Use a-z, 0-9 and hyphens.")
    if not re.fullmatch(r"[\w.-]{0,15}", network.get("interface", ""), re.ASCII):
        raise Refusal(f"{place} has an interface that is no name of one. Correct it.")
    try:
        subnet = ipaddress.IPv4Network(network.get("subnet", "0.0.0.0/0"))
        inside = ipaddress.IPv4Address(network.get("gateway", subnet[0])) in subnet
    except ValueError as error:
        raise Refusal(f"{place}: {error}. Write a subnet like 192.168.100.0/24.") from None
    if not inside:
        raise Refusal(f"{place} has a gateway outside its subnet. Correct it.")


def _cni_config(given: object, place: str) -> str:
    try:
        config = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError) as error:
        raise Refusal(f"the config of {place} is not JSON ({error}). JSON has no comments or last commas.") from None
    plugins = config.get("plugins", [config]) if isinstance(config, dict) and "cniVersion" in config else None
    if not plugins or not all(isinstance(plugin, dict) and plugin.get("type") for plugin in plugins):
        raise Refusal(f"the config of {place} is no CNI config. Give it a cniVersion, and each plugin a type.")
    for plugin in plugins:
        if plugin["type"] == "roce-sriov":
            raise Refusal(f"the config of {place} has the type roce-sriov, which does not exist. Use sriov or macvlan.")
        if plugin["type"] == "ipoib" and not (plugin.get("master") and plugin.get("ipam")):
            raise Refusal(f"the config of {place} is for ipoib, which needs a master and an ipam. Add them.")
    return json.dumps(config, sort_keys=True)


def with_configs(networks: Mapping[str, Network], change: Callable[[str], str]) -> dict[str, Network]:
    return {
        name: {**one, "config": change(one["config"])} if "config" in one else one for name, one in networks.items()
    }


def make(kind: tuple[str, str], name: str, spec: Object, namespace: str = NAMESPACE) -> Object:
    scope = {} if kind[0] == MELLANOX else {"namespace": namespace}
    metadata = {"name": name, **scope, "labels": OURS}
    return {"apiVersion": kind[0], "kind": kind[1], "metadata": metadata, "spec": spec}


def _pool_name(network: Network) -> str:
    return "gpufleet-" + re.sub(r"\D", "-", network["subnet"])


def address_pools(networks: Mapping[str, Network]) -> list[Object]:
    """Networks with one subnet share a pool, so servers with other interface names can be on it."""
    pools: dict[str, Object] = {}
    for name, network in sorted(networks.items()):
        if "subnet" in network:
            spec = {"subnet": network["subnet"], "perNodeBlockSize": network["addresses_per_node"]}
            spec.update({key: network[key] for key in ("gateway",) if key in network})
            spec = pools.setdefault(_pool_name(network), {**spec, "nodeSelector": {"nodeSelectorTerms": []}})
            term = {"matchExpressions": [{"key": label(name), "operator": "Exists"}]}
            spec["nodeSelector"]["nodeSelectorTerms"].append(term)
    return [make(ADDRESS_POOL, name, spec) for name, spec in pools.items()]


def definition(name: str, network: Network) -> Object:
    kind = TYPES[network["type"]].kind
    if network["type"] == "raw":
        raw = make(kind, name, {"config": network["config"]}, network["namespace"])
        if "resource" in network:
            raw["metadata"]["annotations"] = {"k8s.v1.cni.cncf.io/resourceName": network["resource"]}
        return raw
    ipam = json.dumps({"type": "nv-ipam", "poolName": _pool_name(network)})
    spec = {"networkNamespace": network["namespace"], "ipam": ipam}
    spec.update({"master": network["interface"]} if "interface" in network else {"resourceName": resource_name(name)})
    spec.update({key: network[key] for key in ("mtu", "vlan") if key in network})
    spec.update({"macvlan": {"mode": "bridge"}, "sriov_ib": {"linkState": "enable"}}.get(network["type"], {}))
    return make(kind, name, spec)
