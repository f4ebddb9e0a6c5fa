"""An inventory with its machines, and what kubeadm does there."""

import base64
import copy
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import yaml
from ansible.errors import AnsibleConnectionFailure

from plugins.module_utils.kubeadm_config import ClusterSettings
from plugins.module_utils.module import build
from plugins.plugin_utils.planning import settings

from . import workloads
from .client import until
from .kubelets import CRASHING
from .machines import Machine

SYSTEM = "/api/v1/namespaces/kube-system"
ENDPOINT = "control-plane.gpufleet.internal:6443"
COMPONENTS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
CHARTS = ("flannel", "calico", "cilium", "gpu_operator", "network_operator", "device_plugin")
GROUPS = {
    "plain": ["kube_node"],
    "t4": ["kube_node", "gpu_nodes"],
    **{profile: ["kube_node", "gpu_nodes", "rdma_nodes"] for profile in ("v100-ib", "a100-roce", "h100-ib")},
}


class Site:
    def __init__(self, control_plane, kubelets, folder, chart_repository):
        self.control_plane, self.kubelets, self.folder = control_plane, kubelets, folder
        self.client, self.users = control_plane.client, workloads.Users(control_plane.client)
        self.kubeconfig = folder / ".gpufleet/hosts.kubeconfig"
        # The inventory: each host's groups and variables, and those of all.
        self.groups, self.hosts = {}, {}
        self.variables = {f"{chart}_repository": chart_repository for chart in CHARTS}
        self.variables.update(
            gpufleet_proof_timeout=60, gpufleet_helm_timeout=60, gpufleet_settle_timeout=1, ofed_source="inbox"
        )
        # By the name that they were first given.
        self.machines = {}
        # Plays `rke_files`, in a test that has an RKE cluster.
        self.rke = None

    def add(self, name, profile, groups=None, **variables):
        address = f"{self.control_plane.network}.{len(self.machines) + 1}"
        self.machines[name] = Machine.bare(name, address, profile)
        self.kubelets.machines = list(self.machines.values())
        self.list(name, address, GROUPS[profile] if groups is None else groups, **variables)
        return self.machines[name]

    def list(self, name, address, groups, **variables):
        """Puts a line in the inventory."""
        self.groups[name], self.hosts[name] = list(groups), {"ansible_host": address, **variables}

    def unlist(self, *names):
        for name in names:
            del self.groups[name], self.hosts[name]

    def swap_addresses(self, one, other):
        first, second = self.hosts[one], self.hosts[other]
        first["ansible_host"], second["ansible_host"] = second["ansible_host"], first["ansible_host"]

    def reach(self, host):
        """The machine that answers at a host's address."""
        address = self.hosts[host]["ansible_host"]
        machine = next((one for one in self.machines.values() if one.address == address), None)
        if not machine or not machine.answers_ssh:
            raise AnsibleConnectionFailure(f"ssh: connect to host {address} port 22: No route to host")
        return machine

    def power_off(self, name):
        self.machines[name].power_off()
        self.kubelets.round()

    def offer(self, name, **offers):
        """Makes a machine's plugin offer these, by the last word of each resource."""
        self.machines[name].offers = {f"nvidia.com/{resource}": count for resource, count in offers.items()}
        self.kubelets.round()

    def crash(self, pod_path):
        self.client.patch(pod_path, metadata={"labels": {CRASHING: "true"}})
        self.kubelets.round()

    @contextmanager
    def meanwhile(self, do, after=0):
        """Does something beside a run."""
        with ThreadPoolExecutor(1) as pool:
            done = pool.submit(lambda: time.sleep(after) or do())
            yield
        done.result()

    @contextmanager
    def watching(self, look):
        """Yields a list of what `look` returns, again and again."""
        seen, ended = [], threading.Event()

        def watch():
            while not ended.wait(0.1):
                seen.append(look())

        with self.meanwhile(watch):
            try:
                yield seen
            finally:
                ended.set()

    def drivers(self):
        """By machine, for those that have one."""
        found = {name: machine.survey.versions.get("nvidia_driver") for name, machine in self.machines.items()}
        return {name: version for name, version in found.items() if version}

    def saved(self):
        with self.kubelets.lock:
            return copy.deepcopy((self.groups, self.hosts, self.machines)), self.control_plane.contents()

    def load(self, saved):
        self.groups, self.hosts, self.machines = copy.deepcopy(saved[0])
        self.control_plane.restore(saved[1])
        self.kubelets.machines = list(self.machines.values())

    def join(self, machine, node_name, distribution="kubeadm"):
        with self.kubelets.lock:
            machine.join(distribution, self.control_plane.authority, node_name)
            self.kubelets.round()

    def start_control_plane(self, machine, node_name, variables=None):
        """`variables` are those of a host that `site` made one."""
        self.join(machine, node_name)
        node = self.client.patch(
            f"/api/v1/nodes/{node_name}", metadata={"labels": {"node-role.kubernetes.io/control-plane": ""}}
        )
        owner = {"apiVersion": "v1", "kind": "Node", "name": node_name, "uid": node["metadata"]["uid"]}
        for component in COMPONENTS:
            metadata = {"labels": {"component": component, "tier": "control-plane"}, "ownerReferences": [owner]}
            spec = workloads.template(component, nodeName=node_name)["spec"]
            self.client.create(f"{SYSTEM}/pods", f"{component}-{node_name}", metadata, spec=spec)
        machine.admin_conf = self.control_plane.kubeconfig.read_text()
        if variables:
            given = settings.read({"kubeadm_control_plane_endpoint": ENDPOINT, **variables})
            fixed = build(ClusterSettings, given.of_role("kubeadm"))
            machine.survey.built_cluster = {"format": 1, "settings": fixed.digests()}

    def init(self, machine, node_name, variables=None):
        endpoint = ENDPOINT if variables else f"{machine.address}:6443"
        cluster = {"server": f"https://{endpoint}"}
        cluster["certificate-authority-data"] = base64.b64encode(self.control_plane.authority.encode()).decode()
        info = {"kubeconfig": yaml.safe_dump({"clusters": [{"cluster": cluster}]})}
        self.client.create("/api/v1/namespaces/kube-public/configmaps", "cluster-info", data=info)
        config = {"clusterName": "gpufleet", "networking": {"podSubnet": "10.244.0.0/16"}}
        self.client.create(f"{SYSTEM}/configmaps", "kubeadm-config", data={"ClusterConfiguration": json.dumps(config)})
        self.start_control_plane(machine, node_name, variables)
        labels = {"k8s-app": "kube-dns"}
        tolerations = [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}]
        spec = {
            "selector": {"matchLabels": labels},
            "template": workloads.template("coredns", labels=labels, tolerations=tolerations),
        }
        self.client.create("/apis/apps/v1/namespaces/kube-system/deployments", "coredns", spec=spec)
        until(lambda: self.users.pods("coredns"))
