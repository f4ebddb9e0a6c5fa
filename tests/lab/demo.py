"""`make demo`."""

import subprocess
import time

from . import site
from .layout import CHECKOUT, INVENTORY

NOTICE = """
Real: the hosts' systemd, SSH and apt; containerd, kubeadm, the kubelets, etcd, kube-proxy, CoreDNS and Helm.
Simulated: the GPUs and HCAs, kernel modules, NVIDIA's packages, flannel, and both operators with their plugins.
The lab is still up. `make lab-shell` opens a shell in it, with kubectl; `make lab-down` removes it."""


def inside(*command):
    print(f"\n$ {' '.join(map(str, command))}", flush=True)
    subprocess.run([*site.INSIDE, *command], env=site.environment(), cwd=CHECKOUT, stdin=subprocess.DEVNULL, check=True)


def run():
    started = time.monotonic()
    site.up([host for host in site.load_hosts("default") if host.groups])
    inside("ansible-playbook", "-i", INVENTORY, "site.yml")
    inside("kubectl", "apply", "-f", "docs/examples/gpu-rdma-pod.yml")
    inside("kubectl", "wait", "pod/gpu-rdma", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=60s")
    columns = "POD:.metadata.name,NODE:.spec.nodeName,GIVEN:.spec.containers[0].resources.limits"
    inside("kubectl", "get", "pod/gpu-rdma", f"--output=custom-columns={columns}")
    inside("kubectl", "logs", "gpu-rdma")
    print(f"{NOTICE}\nThis took {time.monotonic() - started:.0f} s.")
