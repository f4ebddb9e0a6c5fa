"""Who is using a host: a cluster, or processes on its GPUs."""

from __future__ import annotations

import base64
import contextlib
import os
import re
from dataclasses import dataclass

from .errors import Refusal
from .host import Host
from .static_pods import ADMIN_KUBECONFIG

KUBELET_KUBECONFIG = "/etc/kubernetes/kubelet.conf"
KUBEADM_AUTHORITY = "/etc/kubernetes/pki/ca.crt"
RKE_AUTHORITY = "/etc/kubernetes/ssl/kube-ca.pem"
RKE2_AUTHORITY = "/var/lib/rancher/rke2/agent/server-ca.crt"
ADMIN_FILES = {"kubeadm": ADMIN_KUBECONFIG, "rke2": "/etc/rancher/rke2/rke2.yaml"}
CLUSTER_STAMP = "/var/lib/gpufleet/cluster.json"
UNFINISHED_INIT = "/var/lib/gpufleet/unfinished/cluster.json"
UNFINISHED_JOIN = "/var/lib/gpufleet/unfinished/control-plane-join.json"
NODE_USER = b"system:node:"
KUBELET_CERTIFICATES = (
    "/var/lib/kubelet/pki/kubelet-client-current.pem",
    "/var/lib/rancher/rke2/agent/client-kubelet.crt",
)
MEMBERSHIP_FILES = {
    "rke": "/etc/kubernetes/ssl/kubecfg-kube-node.yaml",
    "rke2": "/var/lib/rancher/rke2/agent/kubelet.kubeconfig",
    "k3s": "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
    "microk8s": "/var/snap/microk8s/current/credentials/kubelet.config",
    "kubeadm": KUBELET_KUBECONFIG,
    "kubelet": "/var/lib/kubelet/kubeconfig",
}
# The driver's daemons and the GPU Operator's agents, which no drain removes. /proc/PID/comm cuts their names.
DRIVER_DAEMONS = {
    "dcgm-exporter",
    "gpu-feature-dis",
    "nv-fabricmanage",
    "nv-hostengine",
    "nvidia-cuda-mps",
    "nvidia-device-p",
    "nvidia-imex",
    "nvidia-mig-mana",
    "nvidia-persiste",
    "nvidia-smi",
}


@dataclass(frozen=True)
class GpuProcess:
    pid: str
    name: str
    contained: bool

    def __str__(self) -> str:
        return f"{self.name} ({self.pid})"


def cluster_membership(host: Host) -> str | None:
    """The kind of cluster that the host is in. A control plane whose init or join never finished is in none."""
    if host.exists(UNFINISHED_INIT) or host.exists(UNFINISHED_JOIN):
        return None
    return next((kind for kind, path in MEMBERSHIP_FILES.items() if host.exists(path)), None)


def authority(host: Host) -> str:
    """The certificate of the cluster that the host's kubelet trusts, as PEM."""
    embedded = re.search(r"certificate-authority-data: (\S+)", host.peek(KUBELET_KUBECONFIG))
    if embedded:
        return base64.b64decode(embedded[1]).decode().strip()
    return next(filter(None, map(host.peek, (RKE_AUTHORITY, RKE2_AUTHORITY, KUBEADM_AUTHORITY))), "")


def kubelet_name(host: Host) -> str | None:
    """From the certificate's subject, where one byte gives a name's length. The standard library has no parser."""
    for text in map(host.peek, KUBELET_CERTIFICATES):
        certificate = re.search(r"BEGIN CERTIFICATE-+([^-]+)", text)
        der = base64.b64decode(certificate[1]) if certificate else b""
        start = der.find(NODE_USER)
        if start > 0:
            return der[start + len(NODE_USER) : start + der[start - 1]].decode()
    return None


def require_no_other_cluster(host: Host, wanted_authority: str) -> None:
    trusted = authority(host)
    if (trusted or cluster_membership(host)) and (not trusted or trusted != wanted_authority.strip()):
        raise Refusal(
            "This host belongs to another cluster. Remove it from that cluster first; it is never reset here."
        )


def gpu_processes(host: Host) -> list[GpuProcess]:
    if not host.exists("/dev/nvidiactl"):
        return []
    found = []
    for pid in filter(str.isdigit, os.listdir(host.path("/proc"))):
        with contextlib.suppress(OSError):  # It has exited.
            name = host.peek(f"/proc/{pid}/comm")
            if name not in DRIVER_DAEMONS and any(map(_is_gpu, os.scandir(host.path(f"/proc/{pid}/fd")))):
                contained = re.search("docker|containerd|kubepods|libpod", host.peek(f"/proc/{pid}/cgroup"))
                found.append(GpuProcess(pid, name, bool(contained)))
    return found


def _is_gpu(descriptor: os.DirEntry[str]) -> bool:
    try:
        return bool(re.fullmatch(r"/dev/nvidia\d+", os.readlink(descriptor)))
    except OSError:
        return False
