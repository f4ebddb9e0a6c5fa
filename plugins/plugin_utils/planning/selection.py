"""Which of the inventory's hosts are which Nodes, told without reaching any host."""

import socket
from collections.abc import Collection, Sequence

from ..cluster import nodes
from ..cluster.admission import Admission
from ..cluster.api import Object
from .inventory import Member


def match(members: Sequence[Member], live: Sequence[Object], hosts: Collection[str] = ()) -> dict[str, Object]:
    """By host. The name that a Node was added under goes first, then its own name, then its addresses.

    A Node that has the name of one of `hosts` is that host's, whoever has its address.
    """
    added = {admission.host: node for node in live if (admission := Admission.on(node))}
    named = {node["metadata"]["name"]: node for node in live}
    owned = {node["metadata"]["name"] for host in hosts if (node := added.get(host) or named.get(host.lower()))}
    addressed = {
        address: node for name, node in named.items() if name not in owned for address in nodes.addresses(node)
    }
    found = {}
    for member in members:
        by_address = (addressed[alias] for alias in sorted(member.aliases) if alias in addressed)
        node = added.get(member.name) or named.get(member.node_name) or next(by_address, None)
        if node:
            found[member.name] = node
    return found


def is_named(member: Member, node: Object) -> bool:
    """Whether more than an address ties the two. RKE names a Node after its address, so there that has to do."""
    admission, name = Admission.on(node), node["metadata"]["name"]
    if admission:
        return member.name == admission.host or member.node_name == name
    return name in member.aliases


def is_at(member: Member, node: Object) -> bool:
    """Whether the inventory gives the host an address of the Node."""
    known = set(nodes.addresses(node))
    if known & member.aliases:
        return True
    try:
        return socket.gethostbyname(member.ssh_address) in known
    except OSError, UnicodeError:
        return False


def offers_devices(node: Object) -> bool:
    return any(name.startswith(("nvidia.com/", "rdma/")) for name in nodes.offers(node))
