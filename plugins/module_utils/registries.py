"""Private registries: their CAs, and the logins to them."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from . import files
from . import logins as our_logins
from .errors import Refusal
from .host import Host
from .steps import Step

VARIABLE = "gpufleet_registries"
# Docker's client, and a kubelet that pulls through Docker.
LOGIN_FILES = ("/root/.docker/config.json", "/var/lib/kubelet/config.json")
AUTHORITY_NAME = "gpufleet.crt"
# The GPU Operator's toolkit copies containerd's CRI section here, logins included, in a file that all may read.
DROP_INS = "/etc/containerd/conf.d"
Registry = Mapping[str, Any]


def checked(given: Sequence[Any]) -> dict[str, Registry]:
    """By name. No message quotes an entry, which may hold a password."""
    found: dict[str, Registry] = {}
    for number, entry in enumerate(given, 1):
        place = f"entry {number} of {VARIABLE}"
        known = {key: value for key, value in entry.items() if value is not None} if isinstance(entry, Mapping) else {}
        if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*(:\d+)?", str(known.get("name", ""))):
            raise Refusal(f"{place} needs a registry's name. Write it like registry.example.com:5000.")
        if set(known) - {"name", "ca", "username", "password"} or not all(
            isinstance(one, str) for one in known.values()
        ):
            raise Refusal(f"{place} may have only name, ca, username and password, each as text. Quote numbers.")
        if ("username" in known) != ("password" in known):
            raise Refusal(f"{place} has only half a login. Give both username and password.")
        if "BEGIN CERTIFICATE" not in known.get("ca", "BEGIN CERTIFICATE"):
            raise Refusal(f"the ca in {place} is not a PEM certificate. Read its file with the file lookup.")
        found[known["name"]] = {
            **known,
            **({"ca": known["ca"].lstrip("\ufeff").replace("\r", "").strip() + "\n"} if "ca" in known else {}),
        }
    return found


def authority_path(runtime: str, name: str) -> str:
    return f"/etc/{runtime}/certs.d/{name}/{AUTHORITY_NAME}"


def logins(given: Sequence[Any]) -> dict[str, dict[str, str]]:
    """As `auths` in Docker's config, which Helm and pull secrets have too."""
    pairs = {name: f"{one['username']}:{one['password']}" for name, one in checked(given).items() if "username" in one}
    return {name: {"auth": base64.b64encode(pair.encode()).decode()} for name, pair in pairs.items()}


def plan(host: Host, runtime: str, given: Sequence[Any]) -> list[Step]:
    """The runtimes read these files at every pull."""
    wanted = {authority_path(runtime, name): one["ca"] for name, one in checked(given).items() if "ca" in one}
    paths = sorted({*wanted, *host.glob(authority_path(runtime, "*"))})
    steps = [step for path in paths for step in files.own_file(host, path, wanted.get(path))]
    steps += our_logins.record(host, (one["password"] for one in checked(given).values() if "password" in one))
    ours = our_logins.recorded(host)
    if runtime == "docker" and (ours or logins(given)):
        for path in LOGIN_FILES:
            steps += files.edit_file(host, path, partial(with_logins, path, logins(given), ours))
    if runtime == "containerd" and logins(given):
        steps += _close(host, DROP_INS)
    return steps


def _close(host: Host, folder: str) -> list[Step]:
    def apply() -> None:
        host.path(folder).mkdir(parents=True, exist_ok=True)
        host.path(folder).chmod(0o700)

    is_closed = host.exists(folder) and not host.path(folder).stat().st_mode & 0o077
    return [] if is_closed else [Step(f"close {folder} to other users", apply)]


def with_logins(path: str, wanted: Mapping[str, Any], ours: Collection[str], text: str) -> str:
    """Docker's config. A login that is not wanted goes if `ours` has its password's digest."""
    try:
        config = dict(json.loads(text or "{}"))
        present = config.get("auths", {})
        theirs = {name: one for name, one in present.items() if our_logins.of_pair(one.get("auth", "")) not in ours}
        auths = {**theirs, **wanted}
    except (ValueError, TypeError, AttributeError):
        raise Refusal(f"{path} is not a JSON object of Docker's. Correct it; nothing was changed.") from None
    return text if auths == present else json.dumps({**config, "auths": auths}, indent=2) + "\n"
