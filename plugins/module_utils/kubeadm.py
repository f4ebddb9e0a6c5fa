"""`kubeadm init` and `kubeadm join`."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.common.dict_transformations import dict_merge

from . import api_proxy, containerd_service, files, occupancy, versions
from .host import Host
from .steps import Plan, Step
from .survey import installed_version

API, OLD_API, FIRST_WITH_API = "kubeadm.k8s.io/v1beta4", "kubeadm.k8s.io/v1beta3", "1.31.."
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
    "FileAvailable--etc-kubernetes-bootstrap-kubelet.conf",
]


@dataclass(frozen=True)
class Registration:
    node_name: str
    node_address: str
    taints: Sequence[Mapping[str, str]]

    def config(self, host: Host, ignored: Sequence[str], api: str = API, **flags: str) -> dict[str, Any]:
        flags = {"node-ip": self.node_address, **flags}
        listed = [{"name": name, "value": value} for name, value in flags.items()]
        return {
            "name": self.node_name,
            "criSocket": f"unix://{containerd_service.socket(host)}",
            "taints": list(self.taints),
            "ignorePreflightErrors": list(ignored),
            **({"kubeletExtraArgs": listed, "imagePullSerial": False} if api == API else {"kubeletExtraArgs": flags}),
        }


@dataclass(frozen=True)
class Invitation:
    """How to reach a cluster, and what its kubelets' shared config takes for granted of a host."""

    endpoint: str
    authority: str
    token: str | None = None
    authority_path: str = occupancy.KUBEADM_AUTHORITY
    cgroup_driver: str = "systemd"
    resolver_path: str | None = None
    # The `image`, `port` and `servers` of a proxy that each node must run, if kube-proxy looks for the API there.
    local_proxy: Mapping[str, Any] | None = None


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
    if not resume:
        occupancy.require_no_other_cluster(host, "")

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


def join_document(host: Host, node: Registration, cluster: Invitation, discovery_path: str) -> dict[str, Any]:
    api = API if versions.within(installed_version(host, "kubeadm") or "", FIRST_WITH_API) else OLD_API
    flags = {"cgroup-driver": "systemd"} if cluster.cgroup_driver != "systemd" else {}
    if cluster.resolver_path and not host.exists(cluster.resolver_path):
        flags["resolv-conf"] = "/etc/resolv.conf"
    ignored = [*JOIN_LEFTOVERS, "FileAvailable-" + cluster.authority_path.replace("/", "-")]
    ignored = ignored * host.exists(cluster.authority_path)
    return {
        "apiVersion": api,
        "kind": "JoinConfiguration",
        "caCertPath": cluster.authority_path,
        # Unlike discovery by token, this needs no anonymous access to the API.
        "discovery": {"file": {"kubeConfigPath": discovery_path}, "tlsBootstrapToken": cluster.token},
        "nodeRegistration": node.config(host, ignored, api, **flags),
    }


def plan_join(host: Host, node: Registration, cluster: Invitation) -> Plan:
    occupancy.require_no_other_cluster(host, cluster.authority)
    steps = api_proxy.plan(host, **cluster.local_proxy) if cluster.local_proxy else []

    def join() -> None:
        authority = base64.b64encode(f"{cluster.authority}\n".encode()).decode()
        place = {"server": f"https://{cluster.endpoint}", "certificate-authority-data": authority}
        found = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "cluster", "cluster": place}],
            "users": [{"name": "joining", "user": {"token": cluster.token}}],
            "contexts": [{"name": "joining", "context": {"cluster": "cluster", "user": "joining"}}],
            "current-context": "joining",
        }
        discovery = _write_config(host, "discovery", [found])
        config = _write_config(host, "join", [join_document(host, node, cluster, discovery)])
        commands = [["trap", f"rm {config} {discovery}", "EXIT"], ["kubeadm", "join", "--config", config]]
        if cluster.local_proxy:
            # Through the proxy the kubelet outlives the loss of one API server.
            local = f"s|server: .*|server: https://127.0.0.1:{cluster.local_proxy['port']}|"
            commands += [["sed", "-i", local, occupancy.KUBELET_KUBECONFIG], ["systemctl", "restart", "kubelet"]]
        host.run_job("kubeadm-join", commands, {})

    joining = [] if occupancy.cluster_membership(host) else [Step(f"join the cluster as {node.node_name}", join)]
    return Plan(steps + joining)


def _write_config(host: Host, name: str, documents: Sequence[Mapping[str, Any]]) -> str:
    path = f"/run/gpufleet/kubeadm-{name}.yaml"
    host.write(path, "".join(f"---\n{json.dumps(document)}\n" for document in documents), 0o600)
    return path
