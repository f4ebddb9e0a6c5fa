"""`verify`, `doctor` and `artifacts`."""

import json

from .stage import playbooks as play
from .stage.workloads import BANDWIDTH


def report(site, kind):
    return json.loads(site.kubeconfig.with_suffix(f".{kind}.json").read_text())


def layers(site, host):
    return report(site, "verify")["nodes"][host]["layers"]


def test_verify_measures_every_layer_and_leaves_nothing(site):
    play.verify(site, check=True).succeeded("Not run: check mode")
    play.verify(site, gpufleet_verify_dcgm_level=1).succeeded("3 nodes, 0 faults")
    assert layers(site, "gpu-1") == dict.fromkeys(["host", "cuda", "dcgm", "rdma devices", "bandwidth", "nccl"], "ok")
    assert report(site, "verify")["nodes"]["gpu-2"]["rails"][0]["measured_gbps"] > 0
    assert not site.client.items("/api/v1/namespaces?labelSelector=gpufleet.cluster/verify")


def test_verify_names_a_wrong_result_a_missing_node_and_a_slow_rail(site):
    site.machines["t4-1"].prints["vectorAdd"] = 0, "GPU 0: a\nfinished\n"
    site.add("t4-2", "t4")
    for name in ("gpu-1", "gpu-2"):
        site.machines[name].prints["echo rail"] = 0, f"rail 0\n{BANDWIDTH.format(9)}"
    play.verify(site).failed_with(
        "t4-1 cuda fault CUDA gave a wrong result",
        "t4-2 host fault it is no Ready node",
        "reaches 9 Gb/s, below its floor .* either end may be at fault",
    )
    assert layers(site, "gpu-1")["nccl"] == "not checked"


def test_verify_sees_an_all_reduce_over_tcp_and_a_failed_diagnostic(site):
    site.machines["gpu-2"].prints["torchrun"] = 0, "NCCL INFO Using network Socket\nbus bandwidth 9.0 Gb/s\n"
    site.machines["t4-1"].prints["dcgmi"] = 226, "| Memory | Fail |\n"
    run = play.verify(site, gpufleet_verify_dcgm_level=1)
    run.failed_with("gpu-2 nccl fault NCCL fell back to TCP", "t4-1 dcgm fault DCGM's diagnostic failed: Memory Fail")


def test_verify_fails_a_node_whose_pods_get_no_gpu_no_hca_or_little_locked_memory(site):
    site.offer("t4-1", gpu=0)
    site.machines["gpu-1"].prints["prlimit"] = 0, "finished\nlocked unlimited\n"
    site.machines["gpu-2"].prints["prlimit"] = 0, "uverbs0\nfinished\nlocked 65536\n"
    play.verify(site).failed_with(
        "t4-1 .* offers (no|0) GPU",
        "gpu-1 rdma devices fault its pod: did not get /dev/infiniband/uverbs0",
        "gpu-2 rdma devices fault its pods may lock only 65536 bytes",
    )


def test_verify_spares_jobs_and_fails_when_it_has_tested_nothing(site):
    job = site.users.job("training", "t4-1", limits={"nvidia.com/gpu": 1})
    site.client.cordon("gpu-1")
    play.verify(site, limit="t4-1,gpu-1").failed_with(
        "no GPU or HCA was tested", "gpu-1: left out, since it is cordoned", "t4-1: .* it has no free GPU"
    )
    assert site.users.pods("training") == job


def test_verify_needs_the_cluster(bare):
    bare.add("gpu-1", "t4")
    play.verify(bare).failed_with("There is no way to the cluster")


def test_the_doctor_names_a_dead_host_drift_and_a_pod_that_can_never_start(site):
    site.machines["t4-1"].answers_ssh = False
    site.groups["gpu-2"] = []
    site.client.cordon("gpu-1")
    spec = {"containers": [{"name": "a", "image": "a", "resources": {"limits": {"rdma/misspelt": 1}}}]}
    site.client.create("/api/v1/namespaces/default/pods", "waiting", spec=spec)
    variables = {"gpu_operator_version": "26.3.3", "gpufleet_node_labels": {"rack": 1}, "nvidia_driver_version": "595"}
    play.doctor(site, **variables).failed_with("t4-1 host fault .*No route to host")
    found = {(one["node"], one["check"]) for one in report(site, "doctor")["findings"]}
    assert found >= {
        ("gpu-1", "in_service"),
        ("gpu-2", "nvidia_driver_version"),
        ("gpu-2", "labels"),
        ("cluster", "gpu_operator_version"),
        ("cluster", "unschedulable_pods"),
    }


def test_the_doctor_says_when_the_api_does_not_answer_or_was_not_asked(site):
    site.unlist("cp-1")
    site.kubeconfig.write_text(site.kubeconfig.read_text().replace(":6443", ":1"))
    play.doctor(site).failed_with("cluster fault The Kubernetes API at .* does not answer")
    site.kubeconfig.unlink()
    play.doctor(site, gpufleet_report_folder=str(site.folder / "reports")).succeeded("The cluster was not checked")
    assert (site.folder / "reports/doctor.html").exists()


def listed(site):
    return (site.kubeconfig.with_suffix(".artifacts") / "artifacts.json").read_text()


def test_artifacts_lists_what_reached_and_unreached_hosts_need(bare):
    bare.add("cp-1", "plain", ["kube_control_plane", "subnet_managers"])
    bare.add(
        "gpu-1",
        "h100-ib",
        ofed_source="doca",
        gpufleet_networks={"all": {"type": "host_device", "subnet": "10.0.0.0/24"}},
    )
    bare.add("old", "t4", nvidia_driver_version="440").answers_ssh = False
    bare.variables.update(kubeadm_version="1.34.3", gpufleet_cni="calico", kube_vip_address="192.0.2.200")
    play.artifacts(bare).failed_with("old: it was not reached. Set gpufleet_system")
    play.artifacts(bare, gpufleet_system="rocky 8.10 - x86_64").succeeded("images and .* are listed")
    expected = ["kube-apiserver:v1.34.3", "calico/node", "kube-vip", "sriov-network-device-plugin", "doca", "cuda10.2"]
    assert [word for word in [*expected, "python-build-standalone"] if word not in listed(bare)] == []


def test_artifacts_for_an_rke2_agent_has_its_tarball_and_no_control_plane(bare):
    bare.add("gpu-1", "t4", ["gpu_nodes"], gpufleet_system="centos 7 - x86_64").answers_ssh = False
    play.artifacts(bare, gpufleet_distribution="rke2", gpufleet_gpu_stack="device_plugin").succeeded()
    assert ("rke2.linux-amd64.tar.gz" in listed(bare), "vault" in listed(bare), "kube-proxy" in listed(bare)) == (
        True,
        True,
        False,
    )


def test_the_check_of_a_mirror_names_what_it_lacks(bare):
    mirror = bare.variables["flannel_repository"]
    bare.add("cp-1", "plain", ["kube_control_plane", "kube_node"])
    bare.variables.update(containerd_repository=mirror, kubeadm_repository=mirror, kubeadm_version="1.34.3")
    bare.variables.update(containerd_registry_mirrors={"_default": [mirror]}, gpufleet_check_mirror=True)
    run = play.artifacts(bare).failed_with("The mirrors lack these", "registry.k8s.io/kube-proxy:v1.34.3 .*404")
    assert not run.says(f"{mirror}/flannel")
