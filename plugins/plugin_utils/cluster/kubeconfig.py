"""The administrator's kubeconfig on the controller."""

import base64
import os
import re
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import yaml

from ...module_utils.errors import Refusal
from ...module_utils.host import Host
from ...module_utils.occupancy import ADMIN_FILES
from ..action import Action
from ..data import load_yaml
from .api import scratch_folder

FOLDER = ".gpufleet"
OWN_ENDPOINT = "control-plane.{name}.internal:6443"
NODE_ONLY_NAMES = ("127.0.0.1", "localhost", "lb-apiserver.kubernetes.local")
MARK = "gpufleet-kubeconfig"


def is_own_endpoint(endpoint: str) -> bool:
    return bool(re.fullmatch(OWN_ENDPOINT.format(name=".+"), endpoint))


def default_path(inventory_file: str) -> str:
    """Named after the inventory, since one folder often holds several."""
    source = Path(inventory_file)
    return str(source.parent / FOLDER / f"{source.stem}.kubeconfig")


def saved_path(named: str | None, variables: Mapping[str, Any]) -> str:
    """`variables` are a control plane's."""
    if not named and not variables.get("inventory_file"):
        raise Refusal("The inventory is not a file, so the kubeconfig has no place. Set gpufleet_kubeconfig.")
    return os.path.abspath(named or default_path(str(variables["inventory_file"])))


def authority(text: str, path: str) -> str:
    try:
        (entry,) = load_yaml(text)["clusters"]
        return base64.b64decode(entry["cluster"]["certificate-authority-data"]).decode().strip()
    except yaml.YAMLError, LookupError, TypeError, ValueError:
        raise Refusal(
            f"{path} is not a kubeconfig of one cluster with its CA. Move it away, or set gpufleet_kubeconfig."
        ) from None


def refreshed(saved: str | None, fresh: str, path: str) -> str:
    """The saved file with the fresh address and credentials. What the user has added to it stays."""
    if not saved or authority(saved, path) != authority(fresh, path):
        return fresh
    config, source = load_yaml(saved), load_yaml(fresh)
    config["clusters"][0]["cluster"].update(source["clusters"][0]["cluster"])
    for entry in config["users"]:
        entry["user"] = next((user["user"] for user in source["users"] if user["name"] == entry["name"]), entry["user"])
    return saved if config == load_yaml(saved) else yaml.safe_dump(config)


def fetched_path(host: str) -> str:
    """This run's copy of the control plane's kubeconfig."""
    return os.path.join(scratch_folder(), f"{quote(host, safe='')}.kubeconfig")


def fetch(action: Action, distribution: str, addresses: Sequence[str], condition: str = "true") -> str | None:
    """From the control plane that the action runs on, if the shell's `condition` holds there.

    The marks set off what a login script may print.
    """
    script = (
        f"{condition} && echo {MARK} && cat {ADMIN_FILES[distribution]} && echo {MARK} && {{ hostname -I || true; }}"
    )
    with action.quiet_connection():
        answer = action.shell(script)
    if answer["rc"]:
        return None
    _noise, text, own_addresses = answer["stdout"].split(MARK)
    return for_controller(text, [*addresses, *own_addresses.split()])


def silence_path(host: str) -> str:
    """Where this run notes why a control plane gave no kubeconfig."""
    return f"{fetched_path(host)}.failure"


def for_controller(admin_conf: str, addresses: Sequence[str]) -> str:
    """Some endpoints mean something only on the nodes. The first address that resolves here stands for those."""
    config: dict[str, Any] = load_yaml(admin_conf)
    cluster = config["clusters"][0]["cluster"]
    endpoint = urlsplit(cluster["server"])
    address = next(filter(_resolves, addresses), None)
    if address and is_own_endpoint(endpoint.netloc):
        cluster.update({"server": f"https://{address}:{endpoint.port}", "tls-server-name": endpoint.hostname})
    elif address and endpoint.hostname in NODE_ONLY_NAMES:
        cluster.update({"server": f"https://{address}:6443", "tls-server-name": "kubernetes"})
    return yaml.safe_dump(config)


def pointed(text: str, address: str) -> str:
    """At another address of the same API."""
    config: dict[str, Any] = load_yaml(text)
    cluster = config["clusters"][0]["cluster"]
    cluster.update(
        {"server": f"https://{address}:6443", "tls-server-name": cluster.get("tls-server-name", "kubernetes")}
    )
    return yaml.safe_dump(config)


def _resolves(address: str) -> bool:
    """An ansible_host may be a name from the SSH config."""
    try:
        return not socket.gethostbyname(address).startswith("127.")
    except OSError:
        return False


def make_folder(path: str) -> None:
    """That of this file."""
    folder = Path(path).parent
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.name == FOLDER:
        Host().write(str(folder / ".gitignore"), "*\n")


def save(path: str, text: str) -> None:
    disk = Host()
    make_folder(path)
    if disk.back_up(path):
        Path(path).chmod(0o600)
    disk.write(path, text, 0o600)
