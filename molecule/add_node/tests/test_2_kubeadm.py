"""A kubeadm cluster laid out as Kubespray's are, with a device plugin that someone applied by hand."""

import json
import re

import pytest

from tests.lab import driver as lab
from tests.lab import others

PLUGIN = {
    "apiVersion": "apps/v1",
    "kind": "DaemonSet",
    "metadata": {"name": "nvidia-device-plugin-daemonset", "namespace": "kube-system"},
    "spec": {
        "selector": {"matchLabels": {"name": "plugin"}},
        "template": {
            "metadata": {"labels": {"name": "plugin"}},
            "spec": {
                "nodeSelector": {"accelerator": "nvidia"},
                "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}],
                "containers": [{"name": "plugin", "image": "nvcr.io/nvidia/k8s-device-plugin:v0.9.0"}],
                "volumes": [{"name": "sockets", "hostPath": {"path": "/var/lib/kubelet/device-plugins"}}],
            },
        },
    },
}


def add(*arguments, taint="nvidia.com/gpu:NoSchedule", playbook="add-gpu-node.yml", **options):
    new = {"hosts": {"spray-1": {"node_taints": [taint]}}}
    inventory = {"kube_control_plane": {"hosts": {"spray-cp": None}}, "gpu_nodes": new, "rdma_nodes": new}
    inventory["all"] = {"vars": {"kubeadm_version": None}}
    return lab.play(*arguments, playbook=playbook, inventory=inventory, **options)


def remove(names):
    return add(playbook="gpufleet.cluster.remove_node", variables={"gpufleet_remove": names})


@pytest.fixture(scope="module", autouse=True)
def cluster():
    others.build_like_kubespray("spray-cp")
    lab.kubectl("create", "--filename=-", input=json.dumps(PLUGIN))
    lab.until(lambda: lab.get("serviceaccount", "default") and "taints" not in lab.get("node", "spray-cp")["spec"])
    lab.start_pod("old-job", "spray-cp", "sleep 9999")
    lab.kubectl("cordon", "spray-cp")
    yield lab.get("pod", "old-job")["status"]["containerStatuses"]
    lab.power_off("spray-cp", "spray-1")


def test_a_taint_that_their_plugin_would_not_tolerate_is_refused():
    run = add(taint="team=a:NoSchedule").failed_with(
        "nvidia-device-plugin-daemonset would not tolerate its taint team=a"
    )
    assert run.changes == 0


def test_check_mode_plans_the_node_and_no_second_plugin():
    run = add("--check", "--diff").succeeded()
    assert run.says("create the Node spray-1, cordoned.*release network-operator")
    assert not run.says("release (gpu-operator|nvidia-device-plugin)")
    assert not lab.get("node", "spray-1")


def test_a_node_that_offers_no_gpu_stays_cordoned():
    lab.host("spray-1").shell("touch /etc/lab/mute-gpu-plugin")
    run = add("-vvv", variables={"gpufleet_proof_timeout": 1})
    run.failed_with("spray-1: it stays cordoned until a run has proven it")
    assert lab.get("node", "spray-1")["spec"]["unschedulable"]
    assert run.module_calls(lab.host("spray-cp")) == 0
    assert run.module_calls(lab.host("spray-1")) <= 25
    assert not re.search(r"\b[0-9a-f]{6}\.[a-z0-9]{16}\b|client-key-data", run.output)


def test_once_mended_it_is_proven_and_opened(cluster):
    lab.host("spray-1").shell("rm /etc/lab/mute-gpu-plugin")
    lab.kubectl("delete", "pods", "--namespace=kube-system", "--selector=name=plugin", "--force")
    assert add().succeeded().says(r"spray-1 yes v1.34.3 580.126.20 2/2 rdma/rdma_ib: 100 \(1 HCA\) passed")
    node = lab.get("node", "spray-1")
    assert ("unschedulable" in node["spec"], node["metadata"]["labels"]["accelerator"]) == (False, "nvidia")
    assert lab.pod_output("asks", "spray-1", "nvidia-smi -L", {"nvidia.com/gpu": 1}).count("GPU ") == 1
    assert lab.get("pod", "old-job")["status"]["containerStatuses"] == cluster
    assert lab.get("node", "spray-cp")["spec"]["unschedulable"]
    plugins = [
        one["metadata"]
        for one in lab.get("daemonsets", "--all-namespaces")["items"]
        if "nvidia-dev" in one["metadata"]["name"]
    ]
    assert [one["generation"] for one in plugins] == [1]
    assert "server: https://127.0.0.1:6443" in lab.host("spray-1").shell("cat /etc/kubernetes/kubelet.conf")


def test_a_second_run_changes_nothing():
    assert add().succeeded().changes == 0


def test_upgrade_changes_the_node_that_was_added_but_not_its_kubernetes():
    change = {"containerd_settings": {"plugins": {"io.containerd.grpc.v1.cri": {"max_concurrent_downloads": 7}}}}
    add(variables=change).failed_with("spray-1: edit /etc/containerd/config.toml .*cluster.upgrade")
    add(playbook="gpufleet.cluster.upgrade", variables={"kubeadm_version": "1.35"}).failed_with("only the tool that")
    add(playbook="gpufleet.cluster.upgrade", variables=change).succeeded()
    assert "max_concurrent_downloads = 7" in lab.host("spray-1").shell("containerd config dump")


def test_only_a_named_worker_is_removed():
    remove("spray-cp,spray-9").failed_with("spray-cp: it runs the control plane", "spray-9: it is neither")
    host = lab.host("spray-1")
    host.shell(
        "mkdir -p /srv/volume /var/lib/kubelet/pods/x/v; touch /srv/volume/data\n"
        "mount --bind /srv/volume /var/lib/kubelet/pods/x/v"
    )
    remove(["spray-1"]).succeeded()
    assert [node["metadata"]["name"] for node in lab.get("nodes")["items"]] == ["spray-cp"]
    assert (
        host.shell("ctr --namespace k8s.io containers list --quiet; find /etc/kubernetes /etc/cni /srv/volume -type f")
        == "/srv/volume/data\n"
    )
    assert remove(["spray-1"]).succeeded().changes == 0
