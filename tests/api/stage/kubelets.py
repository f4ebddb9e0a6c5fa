"""Plays every machine's kubelet and its pods. The operators' pods run the lab's stand-ins."""

import json
import re
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

from tests.lab.layout import KUBERNETES, SOURCE

from . import workloads
from .client import pod_path
from .control_plane import TOKEN

QUIET_LOOKS = 8
OPERATORS = ("gpu_operator", "network_operator", "sriov_operator")
# Pods with this label never stop by themselves, and those with the next crash.
STUBBORN, CRASHING = "test/stubborn", "test/crashing"


def _script(pod):
    return " ".join(pod["spec"]["containers"][0].get("command", []))


def _variables(pod):
    return {one["name"]: one.get("value", "") for one in pod["spec"]["containers"][0].get("env", [])}


class Kubelets:
    def __init__(self, control_plane):
        self.control_plane, self.client = control_plane, control_plane.client
        self.machines, self.logs, self.operators = [], {}, {}
        # Hold it to change several things between two rounds.
        self.lock = threading.RLock()
        self.failure = None
        # Images that cannot be pulled.
        self.missing_images = set()
        self.stopped = threading.Event()
        self.port = self._serve_logs()
        threading.Thread(target=self._run, daemon=True).start()

    def _serve_logs(self):
        logs = self.logs

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(logs.get(self.path.split("/")[3], "").encode())

            def log_message(self, *_arguments):
                pass

        server, context = ThreadingHTTPServer(("127.0.0.1", 0), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*(self.control_plane.folder / f"server.{part}" for part in ("crt", "key")))
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server.server_port

    def _run(self):
        """A round costs more than the cluster's revision, so a quiet cluster gets few."""
        seen, quiet = None, 0
        while not self.stopped.wait(0.05):
            try:
                revision = self.client.get("/api/v1/namespaces?limit=1")["metadata"]["resourceVersion"]
                quiet += 1
                if revision != seen or quiet > QUIET_LOOKS:
                    seen, quiet = revision, 0
                    self.round()
            except urllib3.exceptions.HTTPError:
                pass  # A test has stopped the API server.
            except Exception as failure:  # The test that is running reports it.
                self.failure = failure

    def clear(self):
        with self.lock:
            self.machines, self.failure = [], None
            self.missing_images.clear()
            self._run_operators([])

    def round(self):
        with self.lock:
            members = [machine for machine in self.machines if machine.survey.membership]
            if not members:
                return
            pods = self.client.items("/api/v1/pods")
            nodes = {node["metadata"]["name"]: node for node in self.client.items("/api/v1/nodes")}
            running = []
            for machine in members:
                here = [pod for pod in pods if pod["spec"].get("nodeName") == machine.name]
                if machine.kubelet_runs:
                    for pod in here:
                        self._tend(machine, pod)
                    running += filter(_is_serving, here)
                if machine.name in nodes or machine.kubelet_runs:
                    self._report(machine, nodes.get(machine.name), list(filter(_is_serving, here)))
            self._run_operators(running)

    def _report(self, machine, node, serving):
        labels = {"kubernetes.io/hostname": machine.name}
        node = node or self.client.create("/api/v1/nodes", machine.name, {"labels": labels})
        versions = machine.survey.versions
        offers = {**dict.fromkeys(_devices(node), "0"), **_offers(machine, serving), "pods": "110"}
        # The scheduler then prefers a control plane for the operators, and no drain has to move them.
        offers.update({"cpu": "1", "memory": "1Gi"} if machine.survey.gpus else {"cpu": "64", "memory": "64Gi"})
        runtime = next(f"{name}://{versions[name]}" for name in ("containerd", "docker") if name in versions)
        suffix = "+rke2r1" if machine.survey.membership == "rke2" else ""
        status = {
            "addresses": [
                {"type": "InternalIP", "address": machine.address},
                {"type": "Hostname", "address": "127.0.0.1"},
            ],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.port}},
            "allocatable": offers,
            "capacity": offers,
        }
        info = {"kubeletVersion": f"v{versions.get('kubeadm', KUBERNETES)}{suffix}", "containerRuntimeVersion": runtime}
        info["bootID"] = machine.survey.boot_id
        ready = {"type": "Ready", "status": "True" if machine.kubelet_runs else "Unknown"}
        now = node.get("status", {})
        said = [{key: one[key] for key in ready} for one in now.get("conditions", [])]
        is_current = all(now.get(key) == status[key] for key in status) and info.items() <= now["nodeInfo"].items()
        path = f"/api/v1/nodes/{machine.name}"
        if not is_current or ready not in said:
            conditions = [ready, *(one for one in said if one["type"] != "Ready")]
            self.client.patch(f"{path}/status", status={**status, "nodeInfo": info, "conditions": conditions})
        if any("node-feature-discovery" in pod["metadata"]["name"] for pod in serving):
            vendors = {device.vendor_id for device in (*machine.survey.gpus, *machine.survey.hcas)}
            labels.update({f"feature.node.kubernetes.io/pci-{vendor}.present": "true" for vendor in vendors})
        present = node["metadata"].get("labels", {})
        if "nvidia.com/mig.config" in present and "nvidia.com/mig.config.state" not in present:
            labels["nvidia.com/mig.config.state"] = machine.mig_state
        if not labels.items() <= present.items():
            self.client.patch(path, metadata={"labels": labels})

    def _tend(self, machine, pod):
        labels, status = pod["metadata"].get("labels", {}), pod["status"]
        container = pod["spec"]["containers"][0]
        if "deletionTimestamp" in pod["metadata"]:
            if STUBBORN not in labels:
                self.client.delete(pod_path(pod))
            return
        if status["phase"] in ("Succeeded", "Failed"):
            return
        phase, state = "Running", {"running": {}}
        if container["image"] in self.missing_images:
            phase, state = (
                "Pending",
                {"waiting": {"reason": "ImagePullBackOff", "message": "it is not in the registry"}},
            )
        elif CRASHING in labels:
            state = {"waiting": {"reason": "CrashLoopBackOff"}}
            self.logs[pod["metadata"]["name"]] = "it crashed\n"
        elif ending := workloads.ending(machine, _script(pod), container["resources"].get("limits", {})):
            code, self.logs[pod["metadata"]["name"]] = ending
            phase, state = "Failed" if code else "Succeeded", {"terminated": {"exitCode": code, "reason": "Ended"}}
        # A rank that the others meet has to be seen running first.
        if "--node-rank=0" in _script(pod) and not self._has_partner(pod):
            phase, state = "Running", {"running": {}}
        before = status.get("containerStatuses", [{}])[0].get("state", {})
        if before.keys() != state.keys():
            is_ready = "running" in state
            entry = {"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0}
            status = {
                "phase": phase,
                "podIP": machine.address,
                "conditions": [{"type": "Ready", "status": str(is_ready)}],
                "containerStatuses": [{**entry, "ready": is_ready, "state": state}],
            }
            self.client.patch(f"{pod_path(pod)}/status", status=status)

    def _has_partner(self, pod):
        peers = self.client.items(f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods")
        return any("--node-rank=1" in _script(peer) for peer in peers)

    def _run_operators(self, running):
        wanted = {pod["metadata"]["uid"]: pod for pod in running if _script(pod).endswith(OPERATORS)}
        for uid in self.operators.keys() - wanted.keys():
            self.operators[uid].kill()
            self.operators.pop(uid).wait()
        for uid in wanted.keys() - self.operators.keys():
            access = {"KUBERNETES_SERVICE_HOST": f"{self.control_plane.address}:6443", "TOKEN": TOKEN}
            variables = {**_variables(wanted[uid]), **access, "AUTHORITY": self.control_plane.authority}
            program = SOURCE / f"standins/{_script(wanted[uid]).split()[-1]}.py"
            with (self.control_plane.folder / "operators.log").open("a") as log:
                self.operators[uid] = subprocess.Popen(
                    [sys.executable, "-S", program], env=variables, stdout=log, stderr=log
                )


def _is_serving(pod):
    is_ready = any(one["type"] == "Ready" and one["status"] == "True" for one in pod["status"].get("conditions", []))
    return is_ready and "deletionTimestamp" not in pod["metadata"]


def _devices(node):
    return [name for name in node.get("status", {}).get("allocatable", {}) if "/" in name]


def _offers(machine, serving):
    offers = {}
    for pod in serving:
        config = json.loads(_variables(pod).get("CONFIG", "{}"))
        if re.search("gpu_plugin$", _script(pod)) and machine.survey.gpus:
            offers["nvidia.com/gpu"] = len(machine.survey.gpus)
        for pool in config.get("configList", []):
            offers[f"rdma/{pool['resourceName']}"] = pool["rdmaHcaMax"]
        for entry in config.get("resourceList", []):
            count = len(entry["selectors"]["pciAddresses"]) * entry.get("functions", 1)
            offers[f"nvidia.com/{entry['resourceName']}"] = count
    return {name: str(count) for name, count in {**offers, **machine.offers}.items()}
