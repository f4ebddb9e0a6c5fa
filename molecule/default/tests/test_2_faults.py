"""Green means it works: each fault ends the run red, with its cause."""

import json
from contextlib import contextmanager

from tests.lab import driver as lab
from tests.lab import profiles

IMPATIENT = {"gpufleet_proof_timeout": 15}


@contextmanager
def hardware(name, change):
    lab.rewire(name, change)
    try:
        yield
    finally:
        lab.rewire(name, lambda profile: profile.update(profiles.load("h100-ib")))


def port(**state):
    return lambda profile: next(one for one in profile["devices"] if one.get("rdma") == "mlx5_4").update(state)


def selecting(**selectors):
    pool = {"resourceName": "rdma_ib", "rdmaHcaMax": 100, "selectors": selectors}
    return {"network_operator_policy": {"rdmaSharedDevicePlugin": {"config": json.dumps({"configList": [pool]})}}}


def plugin_pod(node):
    selectors = ("--selector=app=nvidia-device-plugin-daemonset", f"--field-selector=spec.nodeName={node}")
    return ("pod", "--namespace=gpu-operator", *selectors)


def test_a_selector_that_matches_nothing():
    before = lab.get("nicclusterpolicy", "nic-cluster-policy")["spec"]
    lab.play(variables=selecting(ifNames=["mlx5_0"])).failed_with(
        "gpu-1, gpu-2: pool rdma/rdma_ib names mlx5_0, which is an RDMA device. Write ibp26s0"
    )
    lab.play(variables=selecting(linkTypes=["IB"])).failed_with("linkTypes IB .* matches nothing. Write infiniband")
    assert lab.get("nicclusterpolicy", "nic-cluster-policy")["spec"] == before


def test_a_selector_that_catches_the_management_nic():
    lab.play(variables=selecting(vendors=["15b3"])).failed_with("the management interface ens2f0np0")


def test_a_gpu_plugin_that_registers_nothing():
    lab.host("gpu-2").shell("touch /etc/lab/mute-gpu-plugin")
    try:
        lab.kubectl("delete", *plugin_pod("gpu-2"))
        lab.until(lambda: lab.get("node", "gpu-2")["status"]["allocatable"]["nvidia.com/gpu"] == "0")
        lab.until(lambda: lab.get("clusterpolicy", "cluster-policy")["status"]["state"] == "ready")
        lab.play(variables=IMPATIENT).failed_with(
            r"gpu-2: after 15 s, it offers 0 nvidia.com/gpu instead of 8.* gpu-operator/nvidia-device-plugin-daemonset-"
        )
    finally:
        lab.host("gpu-2").shell("rm /etc/lab/mute-gpu-plugin")
        lab.kubectl("delete", *plugin_pod("gpu-2"))
    lab.play().succeeded()


def test_a_down_port():
    with hardware("gpu-1", port(state="1: DOWN", phys_state="2: Polling")):
        lab.play().failed_with(r"gpu-1: mlx5_4 port 1 \(0000:4d:00.0\) is down \(Polling\). Check its cable")


def test_a_fabric_without_a_subnet_manager():
    with hardware("gpu-1", port(state="2: INIT", sm_lid="0x0")):
        lab.play().failed_with("gpu-1: mlx5_4 port 1 .* has a link but no subnet manager")


def test_a_vanished_gpu_stays_red_and_takes_no_pool_with_it():
    before = lab.get("nicclusterpolicy", "nic-cluster-policy")["spec"]
    with hardware("gpu-2", lambda profile: profile["devices"].pop(2)):
        for _run in range(2):
            lab.play().failed_with("gpu-2: GPU 0000:3b:00.0 has gone since the node was recorded")
    assert lab.get("nicclusterpolicy", "nic-cluster-policy")["spec"] == before
    assert lab.play().succeeded().changes == 0


def test_swapped_addresses_are_refused_before_any_change():
    hosts = {"gpu-1": {"ansible_host": lab.host("gpu-2").address}, "gpu-2": {"ansible_host": lab.host("gpu-1").address}}
    swapped = {"inventory": {"all": {"hosts": hosts}}, "variables": {"gpufleet_remove": "gpu-1"}}
    for playbook, said in {"upgrade": "machine of the Node gpu-2", "remove_node": "address of the Node gpu-2"}.items():
        run = lab.play("--limit=gpu-1", playbook=f"gpufleet.cluster.{playbook}", **swapped)
        assert run.failed_with(f"gpu-1: .*{said}").changes == 0


def test_a_stopped_fabric_manager_is_started():
    lab.host("gpu-1").shell("systemctl stop nvidia-fabricmanager")
    assert lab.play().succeeded().says(r"gpu-1 yes [^:]*: 100 \(8 HCAs\) passed")
    assert lab.remote("gpu-1").service("nvidia-fabricmanager").is_running


def test_a_time_out_names_the_node_the_pod_and_the_reason():
    lab.kubectl("annotate", "node", "gpu-1", "gpufleet.cluster/proof-")
    lab.play(variables={**IMPATIENT, "gpufleet_proof_image": "nvcr.io/nvidia/cuda:absent"}).failed_with(
        r"gpu-1: after 15 s, pod kube-system/gpufleet-proof-\w+ on gpu-1: (ErrImagePull|ImagePullBackOff)"
    )
    assert "gpufleet-proof" not in lab.kubectl("get", "pods", "--namespace=kube-system")


def test_a_full_node_is_reported_as_not_run_and_a_cordoned_one_is_proven():
    lab.start_pod("week-long", "gpu-1", "sleep 600", {"nvidia.com/gpu": 8})
    assert lab.play().succeeded().says("not run: all its GPUs are in use")
    lab.kubectl("delete", "pod", "week-long")
    lab.kubectl("cordon", "gpu-1")
    assert lab.play().succeeded().says(r"gpu-1 yes, cordoned [^:]*: 100 \(8 HCAs\) passed")
    assert lab.get("node", "gpu-1")["spec"]["unschedulable"]
    lab.kubectl("uncordon", "gpu-1")
