"""`kubeadm init` and `kubeadm join`."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.common.dict_transformations import dict_merge

from . import containerd_service, files, occupancy
from .errors import Refusal
from .host import Host
from .steps import Plan, Step
from .survey import installed_version

API = "kubeadm.k8s.io/v1beta4"
TOKEN_DESCRIPTION = "gpufleet.cluster join token"
STAMP_FORMAT = 1
# What an attempt of ours that was cut short leaves behind.
INIT_LEFTOVERS = [
    *(f"Port-{port}" for port in (2379, 2380, 6443, 10250, 10257, 10259)),
    *(
        f"FileAvailable--etc-kubernetes-manifests-{name}.yaml"
        for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd")
    ),
    "DirAvailable--var-lib-etcd",
]
JOIN_LEFTOVERS = [
    "Port-10250",
    "FileAvailable--etc-kubernetes-pki-ca.crt",
    "FileAvailable--etc-kubernetes-bootstrap-kubelet.conf",
]


@dataclass(frozen=True)
class Registration:
    node_name: str
    node_address: str
    taints: Sequence[Mapping[str, str]]

    def config(self, host: Host, ignored: Sequence[str]) -> dict[str, Any]:
        return {
            "name": self.node_name,
            "criSocket": f"unix://{containerd_service.socket(host)}",
            "taints": list(self.taints),
            "kubeletExtraArgs": [{"name": "node-ip", "value": self.node_address}],
            "imagePullSerial": False,
            "ignorePreflightErrors": list(ignored),
        }


@dataclass(frozen=True)
class ClusterSettings:
    """What is fixed when the cluster is made. Each is the variable of that name with `kubeadm_` before it."""

    cluster_name: str
    control_plane_endpoint: str
    pod_subnet: str
    service_subnet: str
    cluster_config: Mapping[str, Any]
    kubelet_config: Mapping[str, Any]
    kube_proxy_config: Mapping[str, Any]

    def digests(self) -> dict[str, str]:
        return {name: files.digest(json.dumps(value, sort_keys=True)) for name, value in vars(self).items()}


def init_documents(
    host: Host, node: Registration, cluster: ClusterSettings, version: str, *, resume: bool
) -> list[dict[str, Any]]:
    init = {
        "apiVersion": API,
        "kind": "InitConfiguration",
        # kubeadm always makes one. Joins get their own, so this one is born all but expired.
        "bootstrapTokens": [{"ttl": "1s", "description": TOKEN_DESCRIPTION}],
        "localAPIEndpoint": {"advertiseAddress": node.node_address},
        "nodeRegistration": node.config(host, INIT_LEFTOVERS if resume else []),
    }
    derived = {
        "apiVersion": API,
        "kind": "ClusterConfiguration",
        "clusterName": cluster.cluster_name,
        "kubernetesVersion": f"v{version}",
        "controlPlaneEndpoint": cluster.control_plane_endpoint,
        "networking": {"podSubnet": cluster.pod_subnet, "serviceSubnet": cluster.service_subnet},
    }
    kubelet = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "cgroupDriver": "systemd"}
    proxy = {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"}
    overrides = [
        (derived, cluster.cluster_config),
        (kubelet, cluster.kubelet_config),
        (proxy, cluster.kube_proxy_config),
    ]
    return [init, *(dict_merge(base, extra) for base, extra in overrides)]


def plan_init(host: Host, node: Registration, cluster: ClusterSettings) -> Plan:
    if host.exists(occupancy.CLUSTER_STAMP):
        return Plan()
    resume = host.exists(occupancy.UNFINISHED_INIT)
    if not resume and (occupancy.cluster_membership(host) or occupancy.authority(host)):
        raise _belongs_elsewhere()

    def apply() -> None:
        version = installed_version(host, "kubeadm") or ""
        config = _write_config(host, "init", init_documents(host, node, cluster, version, resume=resume))
        host.run("kubeadm", "config", "validate", "--config", config)
        host.write(occupancy.UNFINISHED_INIT, json.dumps({"format": STAMP_FORMAT, "settings": cluster.digests()}))
        commands = [
            ["kubeadm", "init", "--config", config, "--skip-token-print"],
            ["mv", occupancy.UNFINISHED_INIT, occupancy.CLUSTER_STAMP],
        ]
        host.run_job("kubeadm-init", commands, {})

    return Plan([Step(f"create the cluster {cluster.cluster_name} at {cluster.control_plane_endpoint}", apply)])


def plan_join(host: Host, node: Registration, discovery: Mapping[str, str]) -> Plan:
    """`discovery` has the cluster's `endpoint`, `authority` and `authority_hash`, and a `token`."""
    trusted, membership = occupancy.authority(host), occupancy.cluster_membership(host)
    if (trusted or membership) and trusted != discovery["authority"].strip():
        raise _belongs_elsewhere()
    if membership:
        return Plan()
    bootstrap = {
        "apiServerEndpoint": discovery["endpoint"],
        "token": discovery["token"],
        "caCertHashes": [discovery["authority_hash"]],
    }
    document = {
        "apiVersion": API,
        "kind": "JoinConfiguration",
        "discovery": {"bootstrapToken": bootstrap},
        "nodeRegistration": node.config(host, JOIN_LEFTOVERS if trusted else []),
    }

    def apply() -> None:
        config = _write_config(host, "join", [document])
        host.run_job("kubeadm-join", [["trap", f"rm {config}", "EXIT"], ["kubeadm", "join", "--config", config]], {})

    return Plan([Step(f"join the cluster as {node.node_name}", apply)])


def _write_config(host: Host, name: str, documents: Sequence[Mapping[str, Any]]) -> str:
    path = f"/run/gpufleet/kubeadm-{name}.yaml"
    host.write(path, "".join(f"---\n{json.dumps(document)}\n" for document in documents), 0o600)
    return path


def _belongs_elsewhere() -> Refusal:
    return Refusal("This host belongs to another cluster. Remove it from that cluster first; it is never reset here.")
