"""An RKE cluster's three files and its binary, on the machine that holds them."""

from __future__ import annotations

import fcntl
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from . import redact, rke_tunnel, versions
from .errors import Refusal, tail
from .files import digest
from .host import Host
from .rke_tunnel import Machine

MAX_CONFIG_BYTES, MAX_STATE_BYTES = 1024 * 1024, 64 * 1024 * 1024
# Their SSH library signs with an RSA key only by SHA-1, which OpenSSH refuses since 8.8.
SHA1_RELEASES = "..1.3.9"
BUSY = "Another run is working on"
SUCCESS = "Finished building Kubernetes cluster successfully"
# Newer releases overwrite the config's key with the flag, and a cluster may have been made with the flag alone.
FLAGS = {"ignoreDockerVersion": "--ignore-docker-version", "sshAgentAuth": "--ssh-agent-auth"}


def summarize(text: str | None) -> dict[str, Any] | None:
    """Each half's config, its CA and a digest of each certificate, but no key. None if it is no state."""
    try:
        state = json.loads(text or "")
        halves = {half: state[f"{half}State"] for half in ("current", "desired")}
        return {
            half: {
                "config": content["rkeConfig"],
                "authority": content["certificatesBundle"]["kube-ca"]["certificatePEM"].strip(),
                "has_authority_key": bool(content["certificatesBundle"]["kube-ca"].get("keyPEM")),
                "certificates": {
                    name: digest(entry.get("certificatePEM")) for name, entry in content["certificatesBundle"].items()
                },
            }
            for half, content in halves.items()
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def forget(text: str, addresses: Sequence[str]) -> str:
    """RKE deploys only the workers that its state lacks, and saves the state before it deploys them."""
    state = json.loads(text)
    config = state["currentState"]["rkeConfig"]
    kept = [node for node in config["nodes"] if node["address"] not in addresses]
    if kept == config["nodes"]:
        return text
    config["nodes"] = kept
    return json.dumps(state, indent=2)


class Cluster:
    def __init__(self, host: Host, path: str, program: str = "rke") -> None:
        self.host = host
        self.path = os.path.abspath(path)
        self.program = program
        self.folder, self.name = os.path.split(self.path)
        self.state_path = f"{os.path.splitext(self.path)[0]}.rkestate"
        self.kubeconfig_path = f"{self.folder}/kube_config_{self.name}"
        self._lock: list[int] = []

    def config(self) -> str:
        text = self.host.read(self.path, MAX_CONFIG_BYTES, verbatim=True)
        if text is None:
            raise Refusal(f"{self.path} does not exist. Check rke_config, and rke_host if it is on another machine.")
        return text

    def _state(self) -> str | None:
        return self.host.read(self.state_path, MAX_STATE_BYTES)

    def _fingerprint(self) -> str:
        return digest(self.config() + digest(self._state()))

    @contextmanager
    def alone(self, fingerprint: str | None = None) -> Iterator[None]:
        """Locks the folder, since the files are replaced. rke inherits the lock, and so holds it if we are killed."""
        self.config()
        handle = os.open(self.host.path(self.folder), os.O_RDONLY)
        try:
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Refusal(f"{BUSY} {self.path}, or its rke is. Let it finish, and run again.") from None
            if fingerprint and fingerprint != self._fingerprint():
                raise Refusal(f"{self.path} or its state changed during this run, so both were left alone. Run again.")
            self._lock = [handle]
            yield
        finally:
            os.close(handle)

    def read(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "state_path": self.state_path,
            "kubeconfig_path": self.kubeconfig_path,
            "config": self.config(),
            "halves": summarize(self._state()),
            "kubeconfig": self.host.read(self.kubeconfig_path),
            "fingerprint": self._fingerprint(),
        }

    def examine(self, reach: Sequence[Machine], newcomers: Sequence[Machine]) -> dict[str, Any]:
        version = self._run("--version").split()[-1]
        route = rke_tunnel.Route(
            self._applied().get("bastionHost") or {}, self.folder, versions.within(version, SHA1_RELEASES)
        )
        return {
            "version": version,
            "signs_with_sha1": route.signs_with_sha1,
            "wanted": self.preview(),
            "public_keys": {node["address"]: rke_tunnel.public_keys(node, self.folder) for node in newcomers},
            # Ansible keeps the key `unreachable` for itself.
            "tunnel_errors": rke_tunnel.unreachable(reach, route),
        }

    def preview(self) -> dict[str, Any]:
        """The state that this binary wants for the config as it is. `--init` only works that out, here on copies."""
        with self._copy(self.config()) as copy:
            self._run("up", "--init", "--config", copy.path, *self._flags())
            return dict((summarize(copy._state()) or {})["desired"])

    @contextmanager
    def _copy(self, text: str) -> Iterator[Cluster]:
        with tempfile.TemporaryDirectory() as folder:
            copy = Cluster(Host(), f"{folder}/{self.name}")
            copy.host.write(copy.path, text)
            shutil.copyfile(self.host.path(self.state_path), copy.state_path)
            yield copy

    def secure(self, text: str | None) -> list[str]:
        backups = [self.host.back_up(path) for path in (self.path, self.state_path, self.kubeconfig_path)]
        name = f"gpufleet-{time.strftime('%Y%m%dT%H%M%S')}"
        with self._copy(text or self.config()) as copy:
            self._run("etcd", "snapshot-save", "--config", copy.path, "--name", name, *self._flags())
        return [*(f"back up to {path}" for path in backups if path), f"take the etcd snapshot {name}"]

    def write(self, text: str) -> None:
        self.host.back_up(self.path)
        self.host.write(self.path, text)

    def update(self, text: str, redeploy: Sequence[str]) -> None:
        state = self._state() or ""
        if text != self.config():
            self.host.write(self.path, text)
        if forget(state, redeploy) != state:
            self.host.write(self.state_path, forget(state, redeploy))
        output = self._run("up", "--update-only", "--config", self.path, *self._flags())
        if SUCCESS not in output:
            raise Refusal(f"rke up stopped early:\n{_complaints(output)}")

    def _flags(self) -> list[str]:
        return [flag for key, flag in FLAGS.items() if self._applied().get(key)]

    def _applied(self) -> Mapping[str, Any]:
        return dict((summarize(self._state()) or {})["current"]["config"])

    def _run(self, *arguments: str) -> str:
        """Its output goes to a file, so that it carries on if we are gone."""
        program = shutil.which(self.program) or shutil.which(os.path.join(self.folder, self.program))
        if not program:
            raise Refusal(f"{self.program} is neither on the PATH nor beside {self.path}. Set rke_program.")
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
            status = subprocess.run(
                [os.path.abspath(program), *arguments],
                cwd=self.host.path(self.folder),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=self._lock,
                start_new_session=True,
                umask=0o077,
                check=False,
            ).returncode
            log.seek(0)
            output = log.read()
        if status:
            raise Refusal(f"`rke {' '.join(arguments[:2])}` failed:\n{_complaints(output)}")
        return output


def _complaints(output: str) -> str:
    return redact.config(tail("\n".join(re.findall(r"(?m)^.*level=(?:fatal|error|warning).*", output)) or output, 5))
