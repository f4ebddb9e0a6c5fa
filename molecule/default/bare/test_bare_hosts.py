"""Before anything is installed."""

import pytest

from tests.lab import driver as lab
from tests.lab.layout import KUBECONFIG

HOSTS = ("cp-1", "gpu-1", "gpu-2", "cpu-1")


@pytest.fixture(autouse=True)
def nothing_changes():
    before = [lab.files_of(name) for name in HOSTS]
    yield
    assert [lab.files_of(name) for name in HOSTS] == before
    assert not KUBECONFIG.parent.exists()


def test_check_mode_is_a_real_plan():
    run = lab.play("--check", "--diff").succeeded()
    for expected in (
        "install doca-ofed 3.5.0",
        "nvidia-kernel-open-dkms 595.91.07-1",
        "kubeadm 1.34.3",
        r"\+ SystemdCgroup = true",
        "gpu-1: reboot, as the RDMA modules are replaced",
        r"restart containerd \(disturbs: restart\)",
        r"\+ podCidr: 198.18.0.0/16",
        "interfaces of gpu-1, gpu-2: known after install",
    ):
        assert run.says(expected), expected
    assert not run.says("passed")


def test_all_mistakes_are_reported_together():
    mistakes = {
        "gpu_nodes": {"hosts": {"gpu-1": {"nvidia_driver_verison": "580"}, "cpu-1": None}},
        "kube_node": {
            "hosts": {"gpu-2": {"nvidia_driver_version": "575", "gpufleet_node_taints": ["dedicated"]}},
        },
        "kube_control_plane": {"hosts": {"cp-1": {"containerd_version": 2.2}}},
        "all": {"vars": {"gpufleet_runtime": "docker", "network_operator_version": "26.1.9"}},
    }
    lab.play(inventory=mistakes).failed_with(
        "gpu-1: nvidia_driver_verison is not a variable of this collection. Did you mean nvidia_driver_version",
        "cpu-1: no NVIDIA GPU is on its PCI bus",
        r"gpu-2: \S+ 575 is not in \S+, which has 580.126.20, 595.91.07, 610.43.02. Set nvidia_driver_version",
        "gpu-2: 'dedicated' in gpufleet_node_taints is not a taint",
        "cp-1: containerd_version is the number 2.2",
        "gpufleet_runtime is docker, which kubeadm cannot use",
        "the chart network-operator 26.1.9 is not in http",
    )


def test_a_repository_that_its_key_did_not_sign_is_refused():
    wrong_key = {"kubeadm_key_url": "http://192.0.2.1:8080/docker/debian/gpg"}
    lab.play(variables=wrong_key).failed_with(r"apt cannot read \S+/kubernetes/v1.34/deb", "not signed")


def test_a_host_of_another_cluster_is_refused():
    host = lab.host("gpu-4")
    host.shell("mkdir -p /var/lib/rancher/rke2/agent; touch /var/lib/rancher/rke2/agent/kubelet.kubeconfig")
    try:
        lab.play(inventory=lab.spares("gpu-4")).failed_with("gpu-4: it belongs to another rke2 cluster")
    finally:
        host.shell("rm -r /var/lib/rancher")


def test_an_inventory_without_our_groups_is_not_green():
    lab.play(base="gpu-1,").failed_with("no host in kube_control_plane")


def test_a_first_run_needs_the_control_plane():
    lab.play("--limit", "gpu-1").failed_with("cp-1: it was not reached, and there is no kubeconfig yet")
