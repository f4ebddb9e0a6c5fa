"""A second cluster of one host, whose first `kubeadm init` is cut short."""

from dataclasses import replace

from tests.lab import driver as lab
from tests.lab import inventory
from tests.lab.layout import INVENTORY

PLUGIN = {"gpufleet_gpu_stack": "device_plugin", "gpufleet_mps": 3, "gpufleet_cni": "cilium"}


def test_an_init_that_was_cut_short_is_finished_and_the_one_host_takes_workloads():
    host, base = lab.host("solo-1"), INVENTORY.with_name("solo.yml")
    inventory.write_for([replace(host, groups=["kube_control_plane", "kube_node", "gpu_nodes"], vars=PLUGIN)], base)
    process = lab.start(base=base)
    lab.until((host.folder / "upper/etc/kubernetes/manifests/kube-apiserver.yaml").exists, 240)
    lab.kill(process)
    host.shell("systemctl stop 'gpufleet-kubeadm-init-*'; test ! -e /var/lib/gpufleet/cluster.json")
    assert lab.play(base=base).succeeded().says(r"solo-1 yes \S+ \S+ gpu: 3 - passed")
    node = lab.get("node", "solo-1", f"--kubeconfig={base.parent}/.gpufleet/solo.kubeconfig")
    assert "taints" not in node["spec"]
    assert "gpu-operator" not in lab.kubectl(
        "get", "namespaces", f"--kubeconfig={base.parent}/.gpufleet/solo.kubeconfig"
    )


def test_its_host_is_refused_as_a_worker_of_the_first():
    lab.play("--limit=solo-1", inventory={"kube_node": {"hosts": {"solo-1": None}}}).failed_with(
        "solo-1: it belongs to another kubeadm cluster"
    )
