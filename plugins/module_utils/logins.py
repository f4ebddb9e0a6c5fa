"""Which passwords on a host are ours, so that they can be taken off it again. Users' own logins are never touched."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from .host import Host
from .steps import Step

RECORD = "/var/lib/gpufleet/logins.json"
# containerd's own setting; and a user with a password in base64, as in hosts.toml and in Docker's config.
_LOGIN = re.compile(r"""(password *= *)("(?:[^"\\]|\\.)*")|("Basic |"auth": *")([\w+/=]+)""")


def digest(password: str) -> str:
    return hashlib.sha256(password.encode()).hexdigest()


def of_pair(encoded: str) -> str:
    """The digest of the password in a login in base64."""
    try:
        return digest(base64.b64decode(encoded).decode().partition(":")[2])
    except ValueError:
        return ""


def recorded(host: Host) -> list[str]:
    return list(json.loads(host.peek(RECORD) or "{}").get("digests", []))


def record(host: Host, passwords: Iterable[str]) -> list[Step]:
    before = recorded(host)
    after = sorted({*before, *map(digest, passwords)})
    text = json.dumps({"format": 1, "digests": after})
    return [] if after == before else [Step("note which logins are ours", lambda: host.write(RECORD, text, 0o600))]


def _digest_of(login: re.Match[str]) -> str:
    if login[4]:
        return of_pair(login[4])
    with suppress(ValueError):
        return digest(json.loads(login[2], strict=False))
    return ""


def blanked(text: str, digests: Collection[str]) -> str:
    """With those passwords empty. The text stays valid TOML or JSON."""

    def blank(login: re.Match[str]) -> str:
        if _digest_of(login) not in digests:
            return login[0]
        return login[3] or f'{login[1]}""'

    return _LOGIN.sub(blank, text)


def backups(host: Host, path: str) -> list[str]:
    return host.glob(f"{path}.gpufleet-*~")


def clear_backups(host: Host, path: str) -> None:
    """A password of ours that has left a file leaves our backups of it too."""
    gone = set(recorded(host)) - set(map(_digest_of, _LOGIN.finditer(host.peek(path))))
    for backup in backups(host, path) if gone else []:
        text = host.path(backup).read_bytes().decode(errors="replace")
        if blanked(text, gone) != text:
            host.write(backup, blanked(text, gone))
