"""The control plane's own processes, seen from its host, where they can be watched while the API is down."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping

from .errors import Refusal, tail
from .host import Host, wait_until

MANIFESTS = "/etc/kubernetes/manifests"
ADMIN_KUBECONFIG = "/etc/kubernetes/admin.conf"
KUBECTL = ("kubectl", f"--kubeconfig={ADMIN_KUBECONFIG}")
STEADY_SECONDS, START_SECONDS = 5, 240


def manifest(program: str) -> str:
    return f"{MANIFESTS}/{program}.yaml"


def flag(host: Host, program: str, name: str) -> str | None:
    found = re.search(rf"--{name}=(\S+)", host.peek(manifest(program)))
    return found[1] if found else None


def version(host: Host) -> str:
    return str(re.findall(r"image: \S+:v([\d.]+)", host.peek(manifest("kube-apiserver")))[0])


def process(host: Host, program: str) -> tuple[str, list[str]] | None:
    """Its id and its words. A pod may run a program of the same name, but not with the manifest's first flag."""
    first = next(iter(re.findall(r"- (--\S+)", host.peek(manifest(program)))), None)
    for path in host.glob("/proc/[0-9]*/cmdline"):
        words = host.peek(path).split("\0")
        if words[0] == program and first in words:
            return path.split("/")[2], words
    return None


def check_flags(host: Host, program: str, flags: Mapping[str, str]) -> None:
    """With `--version` the running program reads its flags and does nothing else."""
    running = process(host, program)
    if running and flags:
        words = [f"--{name}={value}" for name, value in flags.items()]
        status, output, errors = host.execute([f"/proc/{running[0]}/exe", *words, "--version"], timeout=60)
        if status:
            cause = re.findall(r"(?m)^(?:Error: |flag |invalid ).*", output + errors) or [tail(output + errors, 1)]
            raise Refusal(f"{program} refuses its flags ({cause[0]}). Check kubeadm_extra_args.")


def is_serving(host: Host, address: str) -> bool:
    server = f"--server=https://{address}:{flag(host, 'kube-apiserver', 'secure-port')}"
    return host.ask(*KUBECTL, server, "get", "--raw=/readyz") == "ok"


def await_restart(host: Host, address: str, replaced: Mapping[str, object]) -> None:
    """`replaced` has, by program, the process that must make way."""
    seen: list[object] = []
    since = time.monotonic()

    def is_steady() -> bool:
        nonlocal seen, since
        now: list[object] = [process(host, program) for program in replaced]
        if now != seen or not all(now) or any(old in now for old in replaced.values()):
            seen, since = now, time.monotonic()
        return time.monotonic() - since > STEADY_SECONDS and is_serving(host, address)

    if replaced and not wait_until(is_steady, START_SECONDS, 0.5):
        stuck = [program for program, old in replaced.items() if process(host, program) in (None, old)]
        raise Refusal(f"{', '.join(stuck or replaced)} did not come back healthy. See its log in /var/log/pods.")
