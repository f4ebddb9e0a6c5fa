"""A host's entry in an RKE cluster file, and the Docker that it needs."""

import ipaddress
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ...module_utils import catalog, versions
from ...module_utils.errors import Refusal
from ..editing.rke import Node
from ..planning.inventory import Member

# The keys that a new entry takes over from the last worker's.
INHERITED = ("ssh_key_path", "ssh_cert_path")
# By rke's version and the cluster's: the Docker series that it accepts.
DOCKER_SERIES = [
    ("..", "..", ["1.13", "17.03", "17.06", "17.09", "18.06", "18.09", "19.03"]),
    ("1.2.23..", "..", ["20.10"]),
    ("1.4.19..", "1.23..", ["23.0", "24.0"]),
    ("1.6.3..", "1.25..", ["25.0"]),
    ("1.6.3..", "1.27..1.30", ["26.0", "26.1", "27.0", "27.1", "27.2"]),
]
# rke before 1.3, and the kubelet's own Docker client before 1.24, speak versions of Docker's API that 29 refuses.
NEGOTIATING_RKE, KUBELETS_WITHOUT_DOCKER = "1.3..", "1.24.."
WITH_OLD_API = ["23", "24", "25", "26", "27", "28"]


def accepted_docker(rke: str, kubernetes: str, in_use: Iterable[str], *, unchecked: bool = False) -> list[str]:
    """What the old nodes run comes first. It has passed, also with an rke that the table does not know.

    Empty if any will do. `unchecked` is rke's ignore_docker_version.
    """
    if unchecked and versions.within(rke, NEGOTIATING_RKE) and versions.within(kubernetes, KUBELETS_WITHOUT_DOCKER):
        return []
    known = [
        series
        for rkes, clusters, listed in DOCKER_SERIES
        if versions.within(rke, rkes) and versions.within(kubernetes, clusters)
        for series in listed
    ]
    if unchecked:
        known += ["20.10", *WITH_OLD_API]
    spelling = {versions.numbers(series): series for series in known}
    used = [spelling.get(versions.numbers(version)[:2], versions.series(version)) for version in in_use]
    return list(dict.fromkeys([*used, *reversed(known)]))


def names_in(node: Mapping[str, Any]) -> set[str]:
    keys = ("address", "internal_address", "internalAddress", "hostname_override", "hostnameOverride")
    return {str(node[key]).lower() for key in keys if node.get(key)}


def typed_for(member: Member, typed: Sequence[Node], path: str) -> Node | None:
    found = [node for node in typed if names_in(node) & member.aliases]
    if len(found) > 1:
        raise Refusal(f"{found[0]['address']} and {found[1]['address']} in {path} both seem to be this host. Keep one.")
    if found and found[0].get("role") != ["worker"]:
        raise Refusal(f"its entry in {path} has other roles than worker. Only workers are added.")
    return next(iter(found), None)


def entry_for(member: Member, typed: Sequence[Node], path: str) -> Node:
    entry = typed_for(member, typed, path)
    is_rpm = member.survey and member.survey.system["id"] in catalog.RPM_SYSTEMS
    if entry:
        if not entry.get("user") or (entry["user"] == "root" and is_rpm):
            raise Refusal(f"its entry in {path} needs a user, and on this system RKE cannot use root. Name another.")
        if member.settings.given.get("rke_user", entry["user"]) != entry["user"]:
            raise Refusal(f"rke_user is not the user of its entry in {path}. Leave rke_user out.")
        return entry
    model = ([node for node in typed if node.get("role") == ["worker"]] or typed)[-1]
    user = model.get("user") if model.get("user") != "root" or not is_rpm else None
    entry = {"address": member.node_address, "user": member.settings.given.get("rke_user", user or "rke")}
    if model.get("internal_address"):
        entry["internal_address"] = _internal_address(member, str(model["internal_address"]))
        if model["internal_address"] != model["address"]:
            entry["address"] = member.ssh_address
    if model.get("hostname_override") or "kubeadm_node_name" in member.settings.given:
        entry["hostname_override"] = member.node_name
    if model.get("port") or member.ssh_port != "22":
        entry["port"] = member.ssh_port
    return {**entry, "role": ["worker"], **{key: model[key] for key in INHERITED if model.get(key)}}


def _internal_address(member: Member, neighbour: str) -> str | None:
    """The one that it has in the old nodes' private network, where its default route may not run."""
    if member.survey and not member.settings["kubeadm_node_address"]:
        with suppress(ValueError):
            for address, length in member.survey.prefix_lengths.items():
                if ipaddress.ip_address(neighbour) in ipaddress.ip_interface(f"{address}/{length}").network:
                    return address
    return member.node_address


def as_in_state(entry: Mapping[str, Any], applied: Mapping[str, Any]) -> dict[str, Any]:
    """How rke will log in to it."""
    camel = {re.sub(r"_(.)", lambda found: found[1].upper(), key): value for key, value in entry.items() if value}
    return {"sshKeyPath": applied.get("sshKeyPath"), **camel, "sshAgentAuth": applied.get("sshAgentAuth")}
