"""A control plane's own certificates, which kubeadm issues for a year."""

from __future__ import annotations

import base64
import os
import re
import signal
from datetime import datetime, timedelta, timezone

from . import files, static_pods
from .host import Host
from .kubeadm_config import COMPONENTS
from .steps import Disturbs, Step

MARGIN = timedelta(days=60)
KUBECONFIGS = [f"/etc/kubernetes/{name}.conf" for name in ("admin", "controller-manager", "scheduler")]


def validity(pem: str) -> list[datetime]:
    """Its start and its end, which are the first two times in a certificate. The standard library has no parser."""
    der = base64.b64decode("".join(pem.split("-----")[2:3]))
    times = re.findall(rb"\x17\x0d(\d{12})Z|\x18\x0f\d\d(\d{12})Z", der)[:2]
    return [datetime.strptime(f"20{(short or long).decode()}+0000", "%Y%m%d%H%M%S%z") for short, long in times]


def expiry(host: Host) -> datetime | None:
    """When the first one ends, if that is near. A short-lived one is near only in its last quarter."""
    folder = os.path.dirname(static_pods.flag(host, "kube-apiserver", "tls-cert-file") or "/etc/kubernetes/pki/")
    paths = [
        path
        for pattern in ("apiserver*", "front-proxy-client", "etcd/*")
        for path in host.glob(f"{folder}/{pattern}.crt")
    ]
    texts = [host.peek(path) for path in paths if not path.endswith("/ca.crt")]
    for path in KUBECONFIGS:
        texts += [
            base64.b64decode(one).decode() for one in re.findall(r"client-certificate-data: (\S+)", host.peek(path))
        ]
    now = datetime.now(timezone.utc)
    spans = filter(None, map(validity, texts))
    return min((end for start, end in spans if end - now < min(MARGIN, (end - start) / 4)), default=None)


def plan(host: Host, address: str) -> list[Step]:
    def restart() -> None:
        running = {name: one for name, _keys in COMPONENTS.values() if (one := static_pods.process(host, name))}
        for pid, _words in running.values():
            # The kubelet starts it again. Asked politely, an API server waits a minute for its watchers.
            os.kill(int(pid), signal.SIGKILL)
        static_pods.await_restart(host, address, running)

    then = files.FollowUp("restart-control-plane", "restart the control plane", restart, Disturbs.RESTART)
    end = expiry(host)

    def renew() -> None:
        host.write(then.note, "")
        host.run_job("kubeadm-certs", [["kubeadm", "certs", "renew", "all"]], {})

    steps = (
        [Step(f"renew its certificates, of which one ends on {end:%Y-%m-%d}", renew, Disturbs.RESTART)] if end else []
    )
    return steps + files.follow_up(host, then, steps)
