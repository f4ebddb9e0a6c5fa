"""Clusters that the collection did not build."""

import json
import os

import yaml

from . import driver, site
from .build.tarballs import RKE2
from .inventory import REGISTRIES, VARIABLES
from .layout import KUBERNETES, MIRROR, REGISTRY, SOURCE, STATE, run, write

RKE = SOURCE / "standins/bin/rke"
RKE_CONFIG = STATE / "rke/rancher_v2.yaml"
RKE_TEXT = """\
ssh_key_path: id_rke
nodes:
  - address: {0} 
    internal_address: {0}
    user: docker
    role: [controlplane, etcd]
  - address: {1}  #旧节点
    internal_address: {1}
    user: docker
    role: [worker]
services:
  kube-api:
    service_cluster_ip_range: 198.19.0.0/16
  kube-controller:
    cluster_cidr: 198.18.0.0/16
# The site has its own.
network:
  plugin: none
kubernetes_version: "v1.17.5-rancher1-1"
"""  # noqa: W291
CRI = 'plugins."io.containerd.grpc.v1.cri"'
CONTAINERD = (
    f'version = 2\n[{CRI}]\nrestrict_oom_score_adj = true\nsandbox_image = "registry.k8s.io/pause:3.10.1"\n'
    'cni.bin_dir = "/opt/unpacked/containernetworking-plugins/usr/lib/cni"\n'
) + "".join(f'registry.mirrors."{name}".endpoint = ["{REGISTRY}"]\n' for name in REGISTRIES)
KUBELET = """\
[Service]
Restart=always
RestartSec=1
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf {} \\
  $KUBELET_KUBEADM_ARGS
"""


def use(kubeconfig):
    """Points the lab's kubectl at a cluster."""
    os.environ["LAB_KUBECONFIG"] = str(kubeconfig)


def rke(*arguments):
    return run(RKE, *arguments, "--config", RKE_CONFIG, cwd=RKE_CONFIG.parent, env=site.environment())


def build_rke(*names):
    hosts, key = [driver.host(name) for name in names], RKE_CONFIG.with_name("id_rke")
    write(RKE_CONFIG, RKE_TEXT.format(*(host.address for host in hosts)))
    run("ssh-keygen", "-q", "-t", "rsa", "-N", "", "-f", key)
    for host in hosts:
        host.shell(
            "mkdir -p ~docker/.ssh; cat >~docker/.ssh/authorized_keys", input=key.with_suffix(".pub").read_text()
        )
    rke("up")
    use(RKE_CONFIG.with_name(f"kube_config_{RKE_CONFIG.name}"))


def _build_kubeadm(name, kubelet_flags="", **cluster):
    """From loose binaries, with the cgroupfs driver."""
    host, api = driver.host(name), "kubeadm.k8s.io/v1beta4"
    networks = {"podSubnet": VARIABLES["kubeadm_pod_subnet"], "serviceSubnet": VARIABLES["kubeadm_service_subnet"]}
    cluster.update(VARIABLES["kubeadm_cluster_config"], kubernetesVersion=KUBERNETES, networking=networks)
    kubelet = {**VARIABLES["kubeadm_kubelet_config"], "cgroupDriver": "cgroupfs"}
    documents = [
        {
            "apiVersion": api,
            "kind": "InitConfiguration",
            "skipPhases": ["addon/coredns"],
            "nodeRegistration": {"taints": []},
        },
        {"apiVersion": api, "kind": "ClusterConfiguration", **cluster},
        {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", **kubelet},
        {
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": "KubeProxyConfiguration",
            **VARIABLES["kubeadm_kube_proxy_config"],
        },
    ]
    host.shell("cat >/etc/containerd/config.toml", input=CONTAINERD)
    host.shell("cat >/etc/systemd/system/kubelet.service", input=KUBELET.format(kubelet_flags))
    host.shell(
        "cd /opt; ln -s $PWD/programs/main/bin/kube* $PWD/unpacked/containerd/usr/bin/* /usr/local/bin\n"
        "ln -s $PWD/unpacked/runc/usr/sbin/runc /usr/local/bin\n"
        "swapoff --all; modprobe br_netfilter; sysctl net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1\n"
        "systemctl daemon-reload; systemd-run -p Type=notify -p Delegate=yes containerd\n"
        "cat >/tmp/init.yml; kubeadm init --config /tmp/init.yml",
        input=yaml.safe_dump_all(documents),
    )
    write(STATE / f"{name}.kubeconfig", host.shell("cat /etc/kubernetes/admin.conf"), 0o600)
    use(STATE / f"{name}.kubeconfig")
    helm = [
        "helm",
        "install",
        "flannel",
        "flannel",
        f"--repo={MIRROR}/charts",
        f"--set=podCidr={networks['podSubnet']}",
    ]
    run(
        *helm,
        "--namespace=kube-flannel",
        "--create-namespace",
        env={**site.environment(), "HELM_CACHE_HOME": STATE / "helm"},
    )
    return host


def build_like_kubespray(name):
    """Its certificates are elsewhere, it looks for the API on the loopback, and nobody anonymous is let in."""
    host = _build_kubeadm(name, certificatesDir="/etc/kubernetes/ssl", apiServer={"certSANs": ["127.0.0.1"]})
    proxy = driver.kubectl("get", "configmap/kube-proxy", "--namespace=kube-system", "--output=json")
    driver.kubectl("replace", "--filename=-", input=proxy.replace(f"https://{host.address}:", "https://127.0.0.1:"))
    driver.kubectl("delete", "rolebinding", "kubeadm:bootstrap-signer-clusterinfo", "--namespace=kube-public")
    host.shell(f"sed -i s/{host.address}/127.0.0.1/ /etc/kubernetes/admin.conf")


def build_like_rke2(name):
    host = _build_kubeadm(name, f"--version={RKE2}")
    driver.kubectl("delete", "configmap/kubeadm-config", "--namespace=kube-system")
    for binding in ("kubeadm:kubelet-bootstrap", "kubeadm:node-autoapprove-bootstrap"):
        group = {"kind": "Group", "name": "system:bootstrappers:rke2:default-node-token"}
        driver.kubectl("patch", "clusterrolebinding", binding, "--patch", json.dumps({"subjects": [group]}))
    host.shell(
        f"systemd-run python3 /opt/lab/rke2.py {RKE2} supervisor; mkdir -p /etc/rancher/rke2\n"
        f"sed s/{host.address}/127.0.0.1/ /etc/kubernetes/admin.conf >/etc/rancher/rke2/rke2.yaml"
    )
