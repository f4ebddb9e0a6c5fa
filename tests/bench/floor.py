"""The commands that no installer can avoid, run in parallel over SSH: the packages, init, the joins, and Ready."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import yaml

from tests.lab import others, site
from tests.lab.inventory import VARIABLES
from tests.lab.layout import KUBERNETES, MIRROR, SSH_CONFIG, STATE, run, write

INSTALL = f"""
echo 'deb [trusted=yes] {MIRROR}/docker/debian trixie stable' >>/etc/apt/sources.list
echo 'deb [trusted=yes] {MIRROR}/kubernetes/v1.34/deb ./' >>/etc/apt/sources.list
cat >/etc/containerd/config.toml
swapoff --all; modprobe br_netfilter; sysctl net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
apt-get update
apt-get install -y --no-install-recommends -oDpkg::Options::=--force-confold containerd.io kubelet kubeadm kubectl
"""


def _ssh(host, script, text=""):
    return run("ssh", "-F", SSH_CONFIG, f"root@{host.address}", f"set -e; {script}", input=text)


def seconds(server, workers):
    api = "kubeadm.k8s.io/v1beta4"
    networks = {"podSubnet": VARIABLES["kubeadm_pod_subnet"], "serviceSubnet": VARIABLES["kubeadm_service_subnet"]}
    documents = [
        {
            "apiVersion": api,
            "kind": "ClusterConfiguration",
            "kubernetesVersion": KUBERNETES,
            "networking": networks,
            **VARIABLES["kubeadm_cluster_config"],
        },
        {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "cgroupDriver": "cgroupfs",
            **VARIABLES["kubeadm_kubelet_config"],
        },
        {
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": "KubeProxyConfiguration",
            **VARIABLES["kubeadm_kube_proxy_config"],
        },
    ]
    started, path = time.monotonic(), STATE / "floor.kubeconfig"
    environment = {**site.environment(), "KUBECONFIG": str(path), "HELM_CACHE_HOME": str(STATE / "helm")}
    with ThreadPoolExecutor(64) as pool:
        list(pool.map(lambda host: _ssh(host, INSTALL, others.CONTAINERD), [server, *workers]))
        output = _ssh(server, "cat >/tmp/init.yml; kubeadm init --config /tmp/init.yml", yaml.safe_dump_all(documents))
        joins = pool.map(lambda host: _ssh(host, output[output.rindex("kubeadm join") :]), workers)
        write(path, _ssh(server, "cat /etc/kubernetes/admin.conf"), 0o600)
        flannel = f"install flannel flannel --repo={MIRROR}/charts --set=podCidr={networks['podSubnet']}"
        run("helm", *flannel.split(), "--namespace=kube-flannel", "--create-namespace", env=environment)
        list(joins)
    while len(json.loads(run("kubectl", "get", "nodes", "--output=json", env=environment))["items"]) <= len(workers):
        time.sleep(0.1)
    run("kubectl", "wait", "nodes", "--all", "--for=condition=Ready", "--timeout=900s", env=environment)
    return time.monotonic() - started
