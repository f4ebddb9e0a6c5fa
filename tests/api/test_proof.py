"""Green means it works, and the proof and the doctor agree on what does not."""

import pytest

from .stage import playbooks as play
from .stage.client import pod_path, until
from .stage.site import SYSTEM

PROOF = "gpufleet.cluster/proof"
DNS = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"


def forget_proof(site, node):
    site.client.patch(f"/api/v1/nodes/{node}", metadata={"annotations": {PROOF: None}})


def plugin_pod(site, node):
    selectors = f"labelSelector=app=nvidia-device-plugin-daemonset&fieldSelector=spec.nodeName={node}"
    return site.client.items(f"/api/v1/pods?{selectors}")[0]


def stop_dns(site):
    site.client.patch(DNS, spec={"replicas": 0})
    until(lambda: not site.client.items(f"{SYSTEM}/pods?labelSelector=k8s-app=kube-dns"))


def press(site):
    conditions = [{"type": "Ready", "status": "True"}, {"type": "DiskPressure", "status": "True"}]
    site.client.patch("/api/v1/nodes/gpu-1/status", status={"conditions": conditions})


def survey(site):
    return site.machines["gpu-1"].survey


def lose_a_control_plane(site):
    machine = site.add("cp-2", "plain", ["kube_control_plane"])
    machine.install(site.machines["cp-1"].survey.versions)
    site.start_control_plane(machine, "cp-2", site.variables)
    site.unlist("cp-2")
    site.power_off("cp-2")
    site.variables["kubeadm_load_balancer_address"] = site.control_plane.address


FAULTS = {
    "GPU 0000:1a:00 logged Xid 48": lambda site: survey(site).xids.update({"0000:1a:00": [48]}),
    "GPU 0000:1b:00.0 has gone": lambda site: survey(site).gpus.pop(),
    "does not see GPU 0000:1b:00.0": lambda site: survey(site).driver.gpus.pop(),
    "has MIG on and no instance": lambda site: vars(survey(site).driver.gpus[0]).update(
        mig_enabled=True, mig_pending=True
    ),
    r"mpi_0 port 1 \S+ is down": lambda site: vars(survey(site).hcas[0].ports[0]).update(state="down"),
    "offers 1 (nvidia.com/gpu|GPUs) instead of 2": lambda site: site.offer("gpu-1", gpu=1),
    "offers (0|no) rdma/rdma_ib": lambda site: site.machines["gpu-1"].offers.update({"rdma/rdma_ib": 0}),
    "it has DiskPressure": press,
    "it is not Ready": lambda site: vars(site.machines["gpu-1"]).update(kubelet_runs=False),
    "CrashLoopBackOff: it crashed": lambda site: site.crash(pod_path(plugin_pod(site, "gpu-1"))),
    "kube-scheduler is not healthy: .* it crashed": lambda site: site.crash(f"{SYSTEM}/pods/kube-scheduler-cp-1"),
    "etcd is not healthy": lambda site: site.crash(f"{SYSTEM}/pods/etcd-cp-1"),
    "kube-controller-manager is missing on cp-1": lambda site: site.client.delete(
        f"{SYSTEM}/pods/kube-controller-manager-cp-1"
    ),
    "the cluster has no DNS pod": stop_dns,
    "no DNS server is ready": lambda site: site.crash(
        pod_path(site.client.items(f"{SYSTEM}/pods?labelSelector=k8s-app=kube-dns")[0])
    ),
    "the control plane cp-2 is not Ready": lose_a_control_plane,
    "etcd still lists cp-9": lambda site: site.machines["cp-1"].survey.etcd_members.extend(["cp-1", "cp-9"]),
}


@pytest.mark.parametrize("said", FAULTS)
def test_what_the_doctor_faults_is_never_green(site, said):
    FAULTS[said](site)
    site.kubelets.round()
    site.kubelets.round()
    play.site(site, gpufleet_proof_timeout=0).failed_with(said)
    play.doctor(site).failed_with(said)


def test_a_healthy_cluster_with_an_applications_xid_has_no_fault(site):
    survey(site).xids["0000:1a:00"] = [13, 31]
    play.site(site).succeeded()
    play.doctor(site).succeeded("4 nodes, 0 faults, 0 warnings")


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        ((0, "finished\n"), "asked for 1 GPU and saw 0"),
        ((0, "GPU 0: a\nGPU 1: b\nuverbs0\nfinished\n"), "asked for 1 GPU and saw 2"),
        ((0, "GPU 0: a\nfinished\n"), "did not get /dev/infiniband/uverbs0"),
        ((1, "GPU 0: a\nuverbs0\nfinished\n"), "on gpu-1: Ended"),
    ],
)
def test_a_pod_that_does_not_get_its_devices_fails_the_node(site, monkeypatch, ending, said):
    monkeypatch.setattr("plugins.plugin_utils.cluster.proof.RETRY_SECONDS", 0)
    forget_proof(site, "gpu-1")
    site.machines["gpu-1"].prints["echo finished"] = ending
    play.site(site, limit="gpu-1").failed_with(f"gpu-1: pod .*{said}", "gpu-1 yes .* FAILED")
    assert PROOF not in site.client.node("gpu-1")["metadata"]["annotations"]
    assert not site.client.items(f"{SYSTEM}/pods?labelSelector={PROOF}")


def test_a_pod_that_cannot_start_says_why(site):
    forget_proof(site, "t4-1")
    site.kubelets.missing_images.add("example.com/absent")
    run = play.site(site, limit="t4-1", gpufleet_proof_image="example.com/absent", gpufleet_proof_timeout=1)
    run.failed_with("t4-1: after 1 s, .* ImagePullBackOff: it is not in the registry")


def test_a_check_that_could_not_run_is_never_called_passed(site):
    forget_proof(site, "t4-1")
    play.site(site, check=True).succeeded("t4-1 yes .* not run: check mode")
    site.users.job("training", "t4-1", limits={"nvidia.com/gpu": 1})
    site.machines["gpu-2"].answers_ssh = False
    play.site(site).succeeded(
        "t4-1 yes .* not run: all its GPUs are in use", r"gpu-2 yes [^)]*\) not run: it was not reached"
    )
    assert PROOF not in site.client.node("t4-1")["metadata"]["annotations"]


def test_a_new_plugin_is_tried_by_a_pod_on_each_node_and_waited_for_on_those_outside_the_run(site):
    values = {"devicePlugin": {"env": [{"name": "A", "value": "b"}]}}
    before = plugin_pod(site, "gpu-2")["metadata"]["uid"]
    play.site(site, limit="t4-1", gpu_operator_values=values).succeeded("t4-1 yes .* - passed")
    assert plugin_pod(site, "gpu-2")["metadata"]["uid"] != before
    play.site(site, gpu_operator_values=values).succeeded(r"gpu-2 yes [^)]*\) passed", "t4-1 yes .* - read only")


def test_a_release_that_takes_the_gpus_from_a_node_outside_the_run_is_not_green(site):
    site.offer("gpu-2", gpu=0)
    run = play.site(
        site, limit="t4-1", gpu_operator_values={"dcgmExporter": {"enabled": False}}, gpufleet_proof_timeout=1
    )
    run.failed_with("gpu-2, which is outside this run, offers no GPU")


def test_a_lost_gpu_is_remembered_until_the_user_accepts_it(site):
    survey(site).gpus.pop()
    for _run in range(2):
        play.site(site, limit="gpu-1").failed_with("has gone since the node was recorded")
    site.client.patch("/api/v1/nodes/gpu-1", metadata={"annotations": {"gpufleet.cluster/hardware": None}})
    play.site(site, limit="gpu-1").succeeded("gpu-1 yes .* 1/1 .* passed")


@pytest.mark.parametrize(
    ("text", "said"), [("{", "its record is damaged"), ('{"format": 2}', "a newer gpufleet.cluster")]
)
def test_a_record_that_cannot_be_read_stops_the_run(site, text, said):
    site.client.patch("/api/v1/nodes/gpu-1", metadata={"annotations": {"gpufleet.cluster/hardware": text}})
    assert play.site(site).failed_with(f"gpu-1: .*{said}").changes == 0


def test_a_node_whose_mig_layout_failed_is_not_green(site):
    site.add("gpu-3", "h100-ib", gpufleet_mig_layout="all-1g.10gb").offers = {"nvidia.com/gpu": 56}
    site.machines["gpu-3"].mig_state = "failed"
    run = play.site(site, limit="gpu-3", gpufleet_proof_timeout=3)
    run.failed_with("gpu-3: after 3 s, its MIG layout all-1g.10gb is failed")


def test_a_node_that_is_deleted_before_its_proof_is_not_green(site):
    def delete(action, _options):
        if action == "cluster_proof":
            site.power_off("t4-1")
            site.client.delete("/api/v1/nodes/t4-1")

    play.site(site, limit="t4-1", before=delete, gpufleet_proof_timeout=0).failed_with("t4-1: .* it is not registered")


def test_a_node_whose_plugin_is_gone_says_so(site):
    def unlabel(action, _options):
        if action == "cluster_proof":
            site.client.patch("/api/v1/nodes/t4-1", metadata={"labels": {"nvidia.com/gpu.deploy.operands": "false"}})
            until(lambda: site.client.node("t4-1")["status"]["allocatable"]["nvidia.com/gpu"] == "0")

    run = play.site(site, limit="t4-1", before=unlabel, gpufleet_proof_timeout=0)
    run.failed_with("t4-1: .* offers 0 nvidia.com/gpu instead of 1. No device plugin pod is on it")


def test_a_plugin_that_crashes_outside_the_run_after_a_release_is_not_green(site):
    def crash(action, _options):
        if action == "cluster_proof":
            site.crash(pod_path(plugin_pod(site, "gpu-2")))
            site.kubelets.round()

    values = {"dcgmExporter": {"enabled": False}}
    run = play.site(site, limit="t4-1", before=crash, gpu_operator_values=values, gpufleet_proof_timeout=1)
    run.failed_with("on gpu-2: CrashLoopBackOff")
