"""The running containerd: its files, and restarting it."""

from __future__ import annotations

import os
import re

from . import redact, services
from .errors import Refusal, tail
from .files import FollowUp
from .host import Host


def socket(host: Host) -> str:
    address = re.search(r"""grpc['"]?\]\s*address = ['"]([^'"]+)""", host.ask("containerd", "config", "dump"))
    return address[1] if address else "/run/containerd/containerd.sock"


def _plugins(host: Host) -> str:
    return host.ask("ctr", "--address", socket(host), "plugins", "ls")


def restart(host: Host) -> FollowUp:
    complaint = r"^containerd: |failed to load plugin|level=fatal"
    return services.restart(
        host, "containerd", lambda: _plugins(host), lambda: "error" not in cri_states(host), complaint
    )


def cri_states(host: Host) -> list[str]:
    """containerd runs on happily when its CRI plugin has failed."""
    rows = [line.split() for line in _plugins(host).splitlines()]
    return [row[-1] for row in rows if row[1] == "cri" or ".cri." in row[0]]


def validate(host: Host, path: str) -> None:
    status, _output, errors = host.execute(["containerd", "--config", path, "config", "dump"])
    if status:
        raise Refusal(
            f"containerd rejects the edited config, so nothing was changed:\n{redact.config(tail(errors, 3))}"
        )


def config_patterns(path: str, text: str) -> list[str]:
    """Globs for every other file that a config may bring in. The controller, which has a TOML parser, narrows them."""
    code = re.sub(r"(?m)^\s*#.*", "", text)
    quoted = r"""["']([^"'\n]+)["']"""
    listed = " ".join(re.findall(r"(?m)^\s*imports\s*=\s*\[([^\]]*)\]", code))
    imports = [os.path.normpath(os.path.join(os.path.dirname(path), name)) for name in re.findall(quoted, listed)]
    folders = [folder for found in re.findall(rf"config_path\s*=\s*{quoted}", code) for folder in found.split(":")]
    return imports + [f"{folder}/*/hosts.toml" for folder in [*folders, f"{os.path.dirname(path)}/certs.d"]]


def read_files(host: Host, path: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    waiting = [path, *host.glob(f"{os.path.dirname(path)}/certs.d/*/hosts.toml")]
    while waiting:
        name = waiting.pop()
        text = None if name in texts else host.read(name)
        if text is not None:
            texts[name] = text
            if not name.endswith("/hosts.toml"):
                waiting += [found for pattern in config_patterns(name, text) for found in host.glob(pattern)]
    return texts
