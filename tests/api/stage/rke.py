"""An RKE cluster's files and its `rke`, around the collection's own module for them."""

import json

from plugins.module_utils import rke_cluster, rke_tunnel
from plugins.module_utils.errors import Refusal
from plugins.module_utils.host import Host
from tests.lab.standins.rke import rke_state

from .site import SYSTEM

CONFIG = """\
nodes:
  - {{address: {0}, user: docker, role: [controlplane, etcd]}}
  - address: {1}
    user: docker
    role: [worker]
kubernetes_version: v1.34.3-rancher1-1
"""


class Rke:
    def __init__(self, site, monkeypatch, more=""):
        self.site, self.path = site, site.folder / "cluster.yml"
        self.version, self.calls, self.fails = "v1.1.2", [], False
        self.authority_key = "the-key"
        old = [site.add(name, "plain") for name in ("rke-cp", "rke-old")]
        site.unlist("rke-cp", "rke-old")
        for machine in old:
            machine.install({"docker": "19.03.15"})
        self.path.write_text(CONFIG.format(*(machine.address for machine in old)) + more)
        (site.folder / "kube_config_cluster.yml").write_text(site.control_plane.kubeconfig.read_text())
        self._up(self.path)
        site.client.patch(
            f"/api/v1/nodes/{old[0].address}", metadata={"labels": {"node-role.kubernetes.io/controlplane": "true"}}
        )
        site.variables.update(gpufleet_distribution="rke", rke_config=str(self.path))
        site.rke = self
        monkeypatch.setattr(rke_cluster.Cluster, "_run", lambda _cluster, *words: self._run(*words))
        monkeypatch.setattr(rke_tunnel, "public_keys", lambda _node, _folder: ["ssh-rsa AAAA"])
        monkeypatch.setattr(rke_tunnel, "why_unreachable", self._why_unreachable)

    def _machine(self, address):
        return next(machine for machine in self.site.machines.values() if machine.address == address)

    def _why_unreachable(self, node, _route):
        return None if self._machine(node["address"]).answers_ssh else "No route to host"

    def _wanted(self, path):
        bundle = {"kube-ca": {"certificatePEM": self.site.control_plane.authority, "keyPEM": self.authority_key}}
        return {
            "rkeConfig": rke_state.with_defaults(path.read_text(), ignore_docker=False),
            "certificatesBundle": bundle,
        }

    def _up(self, path):
        wanted, client = self._wanted(path), self.site.client
        text = json.dumps({"desiredState": wanted, "currentState": wanted})
        path.with_suffix(".rkestate").write_text(text)
        client.delete(f"{SYSTEM}/configmaps/full-cluster-state")
        client.create(f"{SYSTEM}/configmaps", "full-cluster-state", data={"full-cluster-state": text})
        names = {node["hostnameOverride"]: node["address"] for node in wanted["rkeConfig"]["nodes"]}
        with self.site.kubelets.lock:
            for machine in self.site.machines.values():
                if machine.survey.membership and machine.name not in names:
                    machine.leave()
                    client.delete(f"/api/v1/nodes/{machine.name}")
        for name, address in names.items():
            if self._machine(address).survey.membership:
                client.patch(f"/api/v1/nodes/{name}", spec={"unschedulable": None})
            elif not self.fails:
                self.site.join(self._machine(address), name, "rke")

    def _run(self, *words):
        self.calls.append(" ".join(words[:2]))
        if words == ("--version",):
            return f"rke version {self.version}"
        path = type(self.path)(words[words.index("--config") + 1])
        if "--init" in words:
            state = json.loads(path.with_suffix(".rkestate").read_text())
            path.with_suffix(".rkestate").write_text(json.dumps({**state, "desiredState": self._wanted(path)}))
        elif "--update-only" in words:
            self._up(path)
            if self.fails:
                raise Refusal("`rke up --update-only` failed: terminated")
        return rke_cluster.SUCCESS

    def answer(self, operation, path, text=None, fingerprint=None, **options):
        cluster = rke_cluster.Cluster(Host(), path)
        with cluster.alone(fingerprint):
            if operation == "read":
                return cluster.read()
            if operation == "examine":
                return cluster.examine(options["reach"], options["newcomers"])
            if operation == "secure":
                return {"steps": cluster.secure(text)}
            if operation == "write":
                cluster.write(text)
            else:
                cluster.update(text, options["redeploy"])
        return {"changed": True}
