"""An account through which Docker's socket can be forwarded over SSH."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Sequence
from functools import partial

from . import catalog, files, services, versions
from .errors import Refusal
from .files import MARK, Edit, FollowUp
from .host import Host
from .steps import Step

SSHD_CONFIG = "/etc/ssh/sshd_config"
# By sshd's setting: the values that let a client forward, the best first.
FORWARDING = {
    "AllowTcpForwarding": ("yes", "all", "local"),
    "AllowStreamLocalForwarding": ("yes", "all", "local"),
    "DisableForwarding": ("no",),
}
SHA1_SIGNATURE = "ssh-rsa"
# One setting, by its names since and before OpenSSH 8.5.
SIGNATURE_SETTINGS = ("PubkeyAcceptedAlgorithms", "PubkeyAcceptedKeyTypes")
OPENSSL_POLICY = "/etc/crypto-policies/back-ends/opensslcnf.config"


def plan(host: Host, user: str, public_keys: Sequence[str], *, sha1: bool = False) -> list[Step]:
    """`sha1` says that the client signs with an RSA key only by SHA-1."""
    needs_sha1 = sha1 and any(key.startswith(f"{SHA1_SIGNATURE} ") for key in public_keys)
    if needs_sha1:
        _require_sha1_policy(host)
    settings = _sshd_settings(host, user)
    patterns = [pattern.partition("@")[0] for pattern in settings.get("allowusers", ["*"])]
    if not any(fnmatch.fnmatchcase(user, pattern) for pattern in patterns):
        raise Refusal(f"AllowUsers in {SSHD_CONFIG} keeps out {user}. Add that user, or set rke_user.")
    entry = host.ask("getent", "passwd", user).split(":")
    home = entry[5] if entry[0] else f"/home/{user}"
    steps = []
    if not entry[0]:
        # sshd refuses an account whose password is locked, as useradd leaves it.
        command = ["useradd", "--create-home", "--home-dir", home, "--gid", "docker", "--password", "*", user]
        steps.append(Step(f"add the user {user}", partial(_with_group, host, command)))
    elif user != "root" and "docker" not in host.ask("id", "--name", "--groups", user).split():
        command = ["usermod", "--append", "--groups", "docker", user]
        steps.append(Step(f"put {user} in the group docker", partial(_with_group, host, command)))
    steps += _authorize(host, user, _keys_path(settings, user, home), public_keys)
    return steps + _admit(host, user, settings, needs_sha1=needs_sha1)


def _require_sha1_policy(host: Host) -> None:
    """From RHEL 9 on OpenSSL refuses such signatures, whatever sshd allows. That is not ours to weaken for all."""
    is_strict = host.system["id"] in catalog.RPM_SYSTEMS and versions.within(host.system["version"], "9..")
    if is_strict and not re.search(r"rh-allow-sha1-signatures *= *yes", host.peek(OPENSSL_POLICY)):
        raise Refusal(
            "this rke signs with its RSA key by SHA-1, which the host's crypto policy refuses. "
            "Give the host an entry with an ed25519 key in ssh_key_path, or use rke 1.3.10 or newer."
        )


def _with_group(host: Host, command: Sequence[str]) -> None:
    host.run("groupadd", "--force", "--system", "docker")
    host.run(*command)


def _sshd_settings(host: Host, user: str, path: str = SSHD_CONFIG) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {}
    for line in host.run("sshd", "-T", "-f", path, "-C", f"user={user},host=localhost,addr=127.0.0.1").splitlines():
        name, *values = line.split() or [""]
        settings.setdefault(name, []).extend(values)
    return settings


def _keys_path(settings: dict[str, list[str]], user: str, home: str) -> str:
    """A file that all users share would let the key into every account."""
    for pattern in settings.get("authorizedkeysfile", [".ssh/authorized_keys"]):
        if pattern != "none" and (not pattern.startswith("/") or "%h" in pattern or "%u" in pattern):
            return os.path.join(home, pattern.replace("%h", home).replace("%u", user))
    raise Refusal(f"AuthorizedKeysFile in {SSHD_CONFIG} names no file of {user}'s own. Add .ssh/authorized_keys to it.")


def _authorize(host: Host, user: str, path: str, public_keys: Sequence[str]) -> list[Step]:
    before = host.read(path) or ""
    present = {word for line in before.splitlines() if not line.lstrip().startswith("#") for word in line.split()}
    missing = [key for key in public_keys if key.split()[1] not in present]

    def apply() -> None:
        folder = os.path.dirname(path)
        if not host.exists(folder):
            host.run("install", "--directory", "--mode=700", f"--owner={user}", folder)
        if not host.exists(path):
            host.run("install", "--mode=600", f"--owner={user}", os.devnull, path)
        else:
            host.back_up(path)
        host.write(path, "\n".join([*before.splitlines(), *missing, ""]))
        host.execute(["restorecon", "-R", folder])

    return [Step(f"let RKE's key into {path}", apply)] if missing else []


def _lacking(settings: dict[str, list[str]], *, needs_sha1: bool) -> list[str]:
    """The lines that sshd needs for the user."""
    lines = [
        f"{name} {values[0]}"
        for name, values in FORWARDING.items()
        if settings.get(name.lower(), values)[0] not in values
    ]
    for name in SIGNATURE_SETTINGS:
        accepted = settings.get(name.lower())
        if needs_sha1 and accepted and SHA1_SIGNATURE not in accepted[0].split(","):
            lines.append(f"{name} +{SHA1_SIGNATURE}")
    return lines


def _admit(host: Host, user: str, settings: dict[str, list[str]], *, needs_sha1: bool) -> list[Step]:
    """For this user alone."""

    def validate(draft: str) -> None:
        for line in _lacking(_sshd_settings(host, user, draft), needs_sha1=needs_sha1):
            raise Refusal(f"A Match block in {SSHD_CONFIG} sets {line.split()[0]} for {user}. Make that `{line}`.")

    def run() -> None:
        # A socket-activated sshd that is not running reads the file when it starts.
        for unit in [unit for unit in ("sshd", "ssh") if services.is_active(host, unit)][:1]:
            host.run("systemctl", "reload", unit)

    reload = FollowUp("reload-sshd", "reload sshd", run)
    before = host.read(SSHD_CONFIG)
    lines = [f"    {line}" for line in _lacking(settings, needs_sha1=needs_sha1)]
    if not lines:
        return files.follow_up(host, reload, [])
    text = "\n".join(
        [*(before or "").splitlines(), f"{MARK}: RKE reaches Docker this way", f"Match User {user}", *lines, ""]
    )
    return [files.replace(host, Edit(SSHD_CONFIG, text, files.digest(before)), validate, reload)]
