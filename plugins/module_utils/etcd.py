"""The etcd that a control plane runs, through its JSON gateway."""

from __future__ import annotations

import base64
import hashlib
import http.client
import json
import ssl
import time
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from . import static_pods
from .errors import Refusal
from .host import Host, wait_until
from .steps import Plan, Step

Member = Mapping[str, Any]
LOCAL = "https://127.0.0.1:2379"
SNAPSHOTS = "/var/lib/gpufleet/snapshots"


class Etcd:
    def __init__(self, host: Host) -> None:
        paths = [static_pods.flag(host, "kube-apiserver", f"etcd-{name}file") for name in ("ca", "cert", "key")]
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.tls.load_verify_locations(paths[0])
        self.tls.load_cert_chain(str(paths[1]), paths[2])

    def ask(self, url: str, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        connection = http.client.HTTPSConnection(urlsplit(url).netloc, timeout=10, context=self.tls)
        try:
            connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body))
            return dict(json.load(connection.getresponse()))
        except (OSError, ValueError, http.client.HTTPException) as error:
            return {"error": str(error)}
        finally:
            connection.close()

    def snapshot(self) -> bytes:
        """As etcdctl saves it: the database, and its SHA-256."""
        connection = http.client.HTTPSConnection(urlsplit(LOCAL).netloc, timeout=120, context=self.tls)
        try:
            connection.request("POST", "/v3/maintenance/snapshot", "{}")
            data = b"".join(base64.b64decode(json.loads(line)["result"]["blob"]) for line in connection.getresponse())
        except (OSError, ValueError, KeyError, http.client.HTTPException) as error:
            raise Refusal(f"etcd gives no snapshot ({error!r}). Repair it first.") from None
        finally:
            connection.close()
        if hashlib.sha256(data[:-32]).digest() != data[-32:]:
            raise Refusal("etcd's snapshot was cut short. Run again.")
        return data

    def members(self) -> list[Member]:
        answer = self.ask(LOCAL, "/v3/cluster/member/list", {})
        if "members" not in answer:
            raise Refusal(f"etcd does not list its members ({answer.get('error')}). Repair it first.")
        return list(answer["members"])

    def is_healthy(self, member: Member) -> bool:
        return any(self.ask(url, "/health").get("health") == "true" for url in member.get("clientURLs", []))


def member_names(host: Host) -> list[str]:
    """None if etcd runs elsewhere or does not answer. A member that never started has no name."""
    if not host.exists(static_pods.manifest("etcd")):
        return []
    try:
        return sorted(member["name"] for member in Etcd(host).members() if member.get("name"))
    except (Refusal, OSError, TypeError):
        return []


def plan_snapshot(host: Host) -> Plan:
    if not host.exists(static_pods.manifest("etcd")):
        return Plan(cautions=["This cluster's etcd runs elsewhere, so no snapshot is taken."])
    path = f"{SNAPSHOTS}/etcd-{time.strftime('%Y%m%dT%H%M%S')}.db"
    return Plan([Step(f"save an etcd snapshot as {path}", lambda: host.write(path, Etcd(host).snapshot(), 0o600))])


def _is_named(member: Member, names: Sequence[str]) -> bool:
    return any(name in names for name in (member.get("name"), *(urlsplit(url).hostname for url in member["peerURLs"])))


def removal_order(members: Sequence[Member], names: Sequence[str], healthy: Sequence[Member]) -> list[Member]:
    """The sick go first, since each raises the healthy ones' share."""
    leaving = [member for member in members if _is_named(member, names)]
    voters = [member for member in members if member not in leaving and not member.get("isLearner")]
    sick = [str(member.get("name")) for member in voters if member not in healthy]
    if leaving and 2 * (len(voters) - len(sick)) <= len(voters):
        raise Refusal(
            f"etcd would lose its quorum: of the {len(voters)} members that stay, {', '.join(sick) or 'none'} "
            "is not healthy. Repair that control plane first, or remove it instead."
        )
    return sorted(leaving, key=lambda member: member in healthy)


def plan_removal(host: Host, names: Sequence[str]) -> Plan:
    """`names` are those of Nodes, and their addresses."""
    if not host.exists(static_pods.manifest("etcd")):
        return Plan()
    etcd = Etcd(host)
    members = etcd.members()

    def removal(member: Member) -> Step:
        def is_gone() -> bool:
            etcd.ask(LOCAL, "/v3/cluster/member/remove", {"ID": member["ID"]})
            listed = etcd.ask(LOCAL, "/v3/cluster/member/list", {}).get("members")
            return bool(listed) and all(other["ID"] != member["ID"] for other in listed or [])

        def apply() -> None:
            if not wait_until(is_gone, 60, 1):
                raise Refusal(f"etcd still has the member {member.get('name')}. See its log, and run again.")

        return Step(f"remove the etcd member {member.get('name') or member['peerURLs'][0]}", apply)

    return Plan(list(map(removal, removal_order(members, names, list(filter(etcd.is_healthy, members))))))
