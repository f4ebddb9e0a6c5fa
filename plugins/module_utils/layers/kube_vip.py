"""kube-vip, which keeps one address on whichever control plane is alive."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace

from .. import catalog, files, network, occupancy, static_pods
from ..errors import Refusal
from ..host import Host
from ..steps import Disturbs, Plan
from .base import Layer

MANIFEST = static_pods.manifest("kube-vip")
# During `kubeadm init` only this one has any rights.
FOUNDER_KUBECONFIG = "/etc/kubernetes/super-admin.conf"


def own_address(host: Host) -> str | None:
    text = host.peek(MANIFEST)
    found = re.search(r'"name": "address",\s*"value": "([\d.]+)"', text) if text.startswith(files.HEADER) else None
    return found[1] if found else None


@dataclass(frozen=True)
class KubeVip(Layer):
    role = "kube_vip"

    address: str | None = None
    interface: str | None = None
    image: str = catalog.KUBE_VIP_IMAGE
    founder: bool = False
    unclaimed: bool = False

    def plan(self, host: Host) -> Plan:
        present = own_address(host)
        if host.exists(MANIFEST) and not present:
            if self.address:
                raise Refusal(f"{MANIFEST} is someone else's. Remove it, or use kubeadm_load_balancer_address.")
            return Plan()
        if self.address and not present and self.unclaimed and network.is_taken(self.address):
            raise Refusal(f"another machine answers at {self.address}. Set kube_vip_address to a free address.")
        steps = files.own_file(host, MANIFEST, self._manifest(host) if self.address else None, mode=0o600)
        in_use = present and occupancy.cluster_membership(host)
        return Plan([replace(step, disturbs=Disturbs.RESTART) for step in steps] if in_use else steps)

    def _manifest(self, host: Host) -> str:
        is_founder = self.founder or host.exists(FOUNDER_KUBECONFIG)
        variables = {
            "address": self.address,
            "vip_subnet": "32",
            "port": "6443",
            "vip_interface": self.interface or network.default_interface(host),
            "vip_arp": "true",
            "cp_enable": "true",
            "cp_namespace": "kube-system",
            "vip_leaderelection": "true",
            "vip_leaseduration": "15",
            "vip_renewdeadline": "10",
            "vip_retryperiod": "2",
        }
        node_name = {"name": "vip_nodename", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
        container = {
            "name": "kube-vip",
            "image": self.image,
            "args": ["manager"],
            "env": [*({"name": name, "value": value} for name, value in variables.items()), node_name],
            "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"], "drop": ["ALL"]}},
            "volumeMounts": [{"name": "kubeconfig", "mountPath": static_pods.ADMIN_KUBECONFIG, "readOnly": True}],
        }
        source = {"path": FOUNDER_KUBECONFIG if is_founder else static_pods.ADMIN_KUBECONFIG, "type": "File"}
        spec = {
            "hostNetwork": True,
            "priorityClassName": "system-node-critical",
            "hostAliases": [{"ip": "127.0.0.1", "hostnames": ["kubernetes"]}],
            "containers": [container],
            "volumes": [{"name": "kubeconfig", "hostPath": source}],
        }
        metadata = {"name": "kube-vip", "namespace": "kube-system", "labels": {"k8s-app": "kube-vip"}}
        return f"---\n{json.dumps({'apiVersion': 'v1', 'kind': 'Pod', 'metadata': metadata, 'spec': spec}, indent=1)}\n"
