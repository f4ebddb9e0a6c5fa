"""Reaches a node's Docker the way RKE does: its socket, forwarded over SSH. No command runs on the node."""

from __future__ import annotations

import os
import shlex
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from .errors import Refusal, tail
from .host import Host, wait_until

SECONDS = 20
# RKE reads no SSH config and checks no host key.
SSH = ["ssh", "-F", os.devnull, "-oBatchMode=yes", "-oStrictHostKeyChecking=no", f"-oUserKnownHostsFile={os.devnull}"]
SSH += ["-oConnectTimeout=10", "-oLogLevel=INFO"]
WITH_SHA2 = "-oPubkeyAcceptedKeyTypes=+ssh-rsa"
WITHOUT_SHA2 = "-oPubkeyAcceptedKeyTypes=ssh-rsa*,ssh-ed25519*,ecdsa-sha2-*"
PREPARED = "preparedByUs"

# A node or the bastion, in the keys of RKE's state.
Machine = Mapping[str, Any]


@dataclass(frozen=True)
class Route:
    """How this rke gets to its nodes."""

    bastion: Machine
    # Where it runs, and so where relative paths start.
    folder: str
    signs_with_sha1: bool


def _key_path(machine: Machine, folder: str) -> str:
    return os.path.join(folder, os.path.expanduser(machine.get("sshKeyPath") or "~/.ssh/id_rsa"))


def _private_copy(machine: Machine, folder: str, scratch: str) -> str:
    """ssh refuses a key that others can read, which RKE does not."""
    key = machine.get("sshKey") or Host().read(_key_path(machine, folder))
    if not key:
        raise Refusal(f"RKE's key {_key_path(machine, folder)} does not exist. Run as the user who runs rke.")
    handle, path = tempfile.mkstemp(dir=scratch)
    with os.fdopen(handle, "w") as file:
        file.write(f"{key.strip()}\n")
    certificate = machine.get("sshCert")
    if not certificate and machine.get("sshCertPath"):
        certificate = Host().read(os.path.join(folder, os.path.expanduser(machine["sshCertPath"])))
    if certificate:
        Host().write(f"{path}-cert.pub", certificate)
    return path


def public_keys(machine: Machine, folder: str) -> list[str]:
    """Of an agent's keys only the config's own, or else the first, is let in."""
    host = Host()
    if machine.get("sshAgentAuth"):
        offered = [" ".join(line.split()[:2]) for line in host.ask("ssh-add", "-L").splitlines()]
        named = host.peek(f"{_key_path(machine, folder)}.pub")
        keys = [key for key in offered if key in named] or offered[:1]
    else:
        with tempfile.TemporaryDirectory() as scratch:
            keys = host.ask("ssh-keygen", "-y", "-P", "", "-f", _private_copy(machine, folder, scratch)).splitlines()
    if not keys:
        raise Refusal(
            "RKE's key needs a passphrase, or its agent has none. Load it with ssh-add, and set ssh_agent_auth."
        )
    return keys


def _is_strict(machine: Machine, route: Route) -> bool:
    """Unlike rke, ssh tries only what a server announces to all users. On a host that we prepare, SHA-1 is let in for
    one user, and sshd itself has confirmed that."""
    return route.signs_with_sha1 and not machine.get(PREPARED)


def _login(machine: Machine, route: Route, scratch: str) -> list[str]:
    options = [WITHOUT_SHA2 if _is_strict(machine, route) else WITH_SHA2]
    if not machine.get("sshAgentAuth"):
        options += ["-oIdentitiesOnly=yes", "-i", _private_copy(machine, route.folder, scratch)]
    return [*SSH, *options, "-p", str(machine.get("port") or 22), "-l", machine["user"]]


def _answers(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(SECONDS)
        try:
            connection.connect(path)
            connection.sendall(b"GET /_ping HTTP/1.0\r\n\r\n")
            return b" 200 " in connection.recv(64)
        except OSError:
            return False


def why_unreachable(node: Machine, route: Route) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        near = f"{scratch}/docker"
        far = node.get("dockerSocket") or "/var/run/docker.sock"
        command = [*_login(node, route, scratch), "-N", "-L", f"{near}:{far}"]
        if route.bastion.get("address"):
            jump = shlex.join([*_login(route.bastion, route, scratch), "-W", "[%h]:%p", "--", route.bastion["address"]])
            command.append(f"-oProxyCommand={jump}")
        ssh = subprocess.Popen(
            [*command, "--", node["address"]], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        try:
            wait_until(lambda: os.path.exists(near) or ssh.poll() is not None, SECONDS, 0.05)
            connected = os.path.exists(near)
            if connected and wait_until(lambda: _answers(near), 0.5):
                return None
        finally:
            ssh.terminate()
            errors = ssh.communicate()[1]
    if "Permission denied" in errors and _is_strict(node, route):
        return (
            f"{tail(errors, 1)} With an RSA key this rke needs `PubkeyAcceptedAlgorithms +ssh-rsa` there, for all users"
        )
    return (
        f"SSH works, but {node['user']} cannot forward {far}" if connected else tail(errors, 1) or "SSH does not answer"
    )


def unreachable(nodes: Sequence[Machine], route: Route) -> dict[str, str]:
    with ThreadPoolExecutor(32) as pool:
        causes = pool.map(lambda node: why_unreachable(node, route), nodes)
        return {node["address"]: cause for node, cause in zip(nodes, causes) if cause}
