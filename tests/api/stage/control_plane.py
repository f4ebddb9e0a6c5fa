"""Kubernetes' own programs on a loopback address, as the user who runs the tests."""

import base64
import fcntl
import json
import os
import random
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import yaml

from tests.lab.build import charts
from tests.lab.build.cache import cached
from tests.lab.layout import KUBERNETES, run

from .client import Client

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gpufleet-tests")
PACKAGES = [f"kubernetes-server={KUBERNETES}", "kubernetes-helm=4.2.0", "etcd=3.4.16"]
CONTROLLERS = "deployment,replicaset,daemonset,statefulset,job,disruption,garbagecollector,namespace"
FEWER_COLLECTIONS = {"GOGC": "400"}
TOKEN = "the-administrators-token"
# The API server's own, which belong to no test.
OWN_KEYS = (b"/registry/leases/kube-system/apiserver-", b"/registry/flowschemas/", b"/registry/ranges/")


def fetch():
    """The folders of the programs and of the charts. Several test processes may ask at once."""

    def install(folder):
        run("micromamba", "create", "-qy", "-p", folder / "main", "--override-channels", "-c", "conda-forge", *PACKAGES)

    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        programs = cached("programs", PACKAGES, install, CACHE)
        # The real CRDs are the lab's to test. Here they would double the API server's work.
        return programs / "main/bin", charts.build(programs, [], None, CACHE)


def free_port(address):
    with socket.create_server((address, 0)) as listener:
        return listener.getsockname()[1]


def certificate(folder, name, *addresses):
    """One that is its own CA. Returns its file."""
    names = ",".join(["DNS:kubernetes", *(f"IP:{address}" for address in addresses)])
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name}"
    files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"]
    run("openssl", *request.split(), "-addext", f"subjectAltName={names}", *files)
    return folder / f"{name}.crt"


def kubeconfig(server, authority, token=TOKEN):
    cluster = {"server": server, "certificate-authority-data": base64.b64encode(authority.encode()).decode()}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "admin", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "admin",
    }
    return yaml.safe_dump(config)


class ControlPlane:
    """It has a network of the loopback to itself, so that it can use Kubernetes' own port."""

    def __init__(self, programs, folder):
        self.programs, self.folder, self.processes = programs, folder, {}
        chance = random.SystemRandom()
        self.network = f"127.{chance.randint(1, 254)}.{chance.randint(1, 254)}"
        self.address = f"{self.network}.1"
        self.authority = certificate(folder, "server", self.address).read_text()
        self.kubeconfig = folder / "admin.conf"
        self.kubeconfig.write_text(kubeconfig(f"https://{self.address}:6443", self.authority))
        self.etcd = f"http://{self.address}:{free_port(self.address)}"
        self.client = Client(self.address, self.authority, TOKEN)

    def _start(self, program, **flags):
        words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        with (self.folder / f"{program}.log").open("w") as log:
            self.processes[program] = subprocess.Popen(
                [self.programs / program, *words], stdout=log, stderr=log, env=FEWER_COLLECTIONS
            )

    def start(self):
        peer = f"http://{self.address}:{free_port(self.address)}"
        self._start(
            "etcd",
            data_dir=self.folder / "etcd",
            listen_client_urls=self.etcd,
            advertise_client_urls=self.etcd,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
            max_txn_ops=10_000,
            max_request_bytes=10_000_000,
            unsafe_no_fsync=True,
        )
        self.start_api_server()
        self._start_controllers()

    def _start_controllers(self):
        common = {"kubeconfig": self.kubeconfig, "leader_elect": False, "secure_port": 0, "kube_api_qps": 500}
        self._start("kube-controller-manager", controllers=CONTROLLERS, kube_api_burst=500, **common)
        if "kube-scheduler" not in self.processes:
            self._start("kube-scheduler", kube_api_burst=500, **common)

    def restart_controllers(self):
        for name in ("kube-controller-manager", "kube-scheduler"):
            self.stop_program(name)
        self._start_controllers()

    def start_api_server(self):
        (self.folder / "tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\nnobodys-token,nobody,nobody\n")
        self._start(
            "kube-apiserver",
            etcd_servers=self.etcd,
            bind_address=self.address,
            # It refuses a loopback address here. With no endpoints kept, nothing uses this one.
            advertise_address="192.0.2.1",
            endpoint_reconciler_type="none",
            tls_cert_file=self.folder / "server.crt",
            tls_private_key_file=self.folder / "server.key",
            token_auth_file=self.folder / "tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer="test",
            service_account_key_file=self.folder / "server.key",
            service_account_signing_key_file=self.folder / "server.key",
            service_cluster_ip_range="198.19.0.0/24",
            allow_privileged=True,
            kubelet_preferred_address_types="Hostname",
            disable_admission_plugins="ServiceAccount,TaintNodesByCondition",
            enable_priority_and_fairness=False,
        )
        deadline = time.monotonic() + 120
        while not self.client.is_ready():
            is_alive = all(process.poll() is None for process in self.processes.values())
            assert is_alive and time.monotonic() < deadline, (self.folder / "kube-apiserver.log").read_text()[-3000:]
            time.sleep(0.1)

    def stop_program(self, name):
        self.processes[name].kill()
        self.processes.pop(name).wait()

    def stop(self):
        for process in reversed(self.processes.values()):
            process.kill()
            process.wait()

    def _ask_etcd(self, path, body):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.etcd}/v3/kv/{path}", json.dumps(body).encode()) as answer:
            return json.load(answer)

    def contents(self):
        """All that the cluster stores, in base64."""
        span = {"key": base64.b64encode(b"/registry/").decode(), "range_end": base64.b64encode(b"/registry0").decode()}
        found = self._ask_etcd("range", span)["kvs"]
        return {one["key"]: one["value"] for one in found if not base64.b64decode(one["key"]).startswith(OWN_KEYS)}

    def restore(self, contents):
        """Straight in etcd, which takes a moment. Again if a controller was still writing for the last test."""
        now = self.contents()
        differing = [base64.b64decode(key) for key in now.keys() ^ contents.keys()]
        # The DaemonSet controller remembers the rollouts that it has begun.
        must_forget = any(key.startswith(b"/registry/controllerrevisions/") for key in differing)
        if must_forget:
            self.stop_program("kube-controller-manager")
        for _attempt in range(10):
            changes = [{"request_delete_range": {"key": key}} for key in now.keys() - contents.keys()]
            changes += [
                {"request_put": {"key": key, "value": value}}
                for key, value in contents.items()
                if now.get(key) != value
            ]
            if not changes:
                break
            self._ask_etcd("txn", {"success": changes})
            time.sleep(0.1)
            now = self.contents()
        if must_forget:
            self._start_controllers()
