"""What the operators do by themselves reaches a node only while it is drained."""

import pytest

from .stage import playbooks as play
from .stage.run import Killed

GPU = {"nvidia.com/gpu": 1}
SRIOV = "/apis/sriovnetwork.openshift.io/v1/namespaces/network-operator"


def drivers(site):
    pods = site.client.items("/api/v1/pods?labelSelector=app=nvidia-driver-daemonset")
    return {pod["spec"]["nodeName"]: pod["spec"]["containers"][0]["image"].split(":")[1][:3] for pod in pods}


def build_with_the_operators_driver(site):
    site.add("cp-1", "plain", ["kube_control_plane"])
    site.add("gpu-1", "t4")
    site.add("gpu-2", "t4")
    site.variables.update(nvidia_driver_source="operator", nvidia_driver_version="580.126.20")
    play.site(site).succeeded()


def test_the_operators_new_driver_waits_for_each_nodes_job(bare):
    build_with_the_operators_driver(bare)
    job = bare.users.job("training", "gpu-1", limits=GPU)
    bare.variables["nvidia_driver_version"] = "595.91.07"
    play.site(bare).failed_with("a change of driver.version can stop jobs")
    play.upgrade(bare, gpufleet_job_timeout=0).failed_with("gpu-1: its upgrade, because after 0 s it still runs")
    assert (drivers(bare), bare.users.pods("training")) == ({"gpu-1": "580", "gpu-2": "595"}, job)
    play.site(bare).failed_with("gpu-1: take the GPU Operator's new pods")
    bare.users.finish("training")
    play.upgrade(bare).succeeded()
    assert (drivers(bare), bare.client.cordoned()) == ({"gpu-1": "595", "gpu-2": "595"}, [])
    node = bare.client.node("gpu-1")["metadata"]
    assert not [
        key for key in (*node["labels"], *node["annotations"]) if key.endswith((".skip", "/gate", ".unschedulable"))
    ]


def test_a_driver_that_never_starts_on_the_canary_reaches_no_other_node(bare):
    build_with_the_operators_driver(bare)
    bare.kubelets.missing_images.add("nvcr.io/nvidia/driver:595.91.07-ubuntu24.04")
    run = play.upgrade(bare, nvidia_driver_version="595.91.07", gpufleet_reboot_timeout=2, gpufleet_proof_timeout=1)
    run.failed_with("gpu-1: .*after 2 s, its driver is being replaced")
    assert (drivers(bare)["gpu-2"], bare.client.cordoned()) == ("580", ["gpu-1"])
    assert bare.client.node("gpu-1")["metadata"]["labels"]["nvidia.com/gpu-driver-upgrade.skip"] == "true"


def test_a_layer_changes_its_owner_only_when_the_user_has_drained_every_node(site):
    play.upgrade(site, nvidia_container_toolkit_source="operator").failed_with("would come or go on all nodes at once")
    assert site.client.cordoned() == []


def test_a_change_of_the_plugin_under_mps_drains_only_the_nodes_that_run_it(site):
    site.hosts["t4-1"]["gpufleet_mps"] = 2
    site.offer("t4-1", gpu=2)
    play.site(site).succeeded("t4-1 yes .* gpu: 2 - passed")
    site.variables["gpu_operator_values"] = {"devicePlugin": {"env": [{"name": "A", "value": "b"}]}}
    play.site(site).failed_with("can stop jobs")
    assert play.upgrade(site).succeeded().batches == [["t4-1"]]


def functions(count):
    return {"vf": {"type": "sriov_ib", "subnet": "198.51.100.0/24", "virtual_functions": count}}


def state(site, node):
    status = site.client.get(f"{SRIOV}/sriovnetworknodestates/{node}")["status"]
    return status["syncStatus"], [port["numVfs"] for port in status["interfaces"]]


def test_a_node_is_closed_whenever_the_sriov_operator_works_on_it(site):
    site.add("gpu-3", "v100-ib", gpufleet_networks=functions(8))
    with site.watching(lambda: busy_and_open(site)) as seen:
        play.site(site).succeeded("gpu-3 yes v1.* nvidia.com/vf: 8, .* passed")
        assert (state(site, "gpu-3"), site.client.cordoned()) == (("Succeeded", [8]), [])

        site.hosts["gpu-3"]["gpufleet_networks"] = functions(4)
        play.site(site).failed_with("gpu-3: change its virtual functions")
        play.upgrade(site).succeeded("nvidia.com/vf: 4, ")
        assert state(site, "gpu-3") == ("Succeeded", [4])

        site.client.cordon("gpu-3")
        site.hosts["gpu-3"]["gpufleet_networks"] = {}
        play.upgrade(site).succeeded()
    assert not any(seen)
    assert site.client.cordoned() == ["gpu-3"]
    assert not site.client.items(f"{SRIOV}/sriovoperatorconfigs") + site.client.items(
        f"{SRIOV}/sriovnetworknodepolicies"
    )
    assert "nvidia.com/vf" not in play.site(site).succeeded().output


def busy_and_open(site):
    cordoned = site.client.cordoned()
    states = site.client.items(f"{SRIOV}/sriovnetworknodestates")
    busy = [one["metadata"]["name"] for one in states if one.get("status", {}).get("syncStatus") == "InProgress"]
    return set(busy) - {*cordoned, *site.client.cordoned()}


def test_a_run_that_is_killed_before_the_functions_are_there_leaves_the_node_closed_for_the_next(site):
    def kill(action, _options):
        if action == "cluster_proof":
            raise Killed

    site.add("gpu-3", "v100-ib", gpufleet_networks=functions(8))
    play.site(site, before=kill)
    play.site(site, limit="t4-1").succeeded("gpu-3: a run that did not finish has left it cordoned")
    assert site.client.cordoned() == ["gpu-3"]
    play.site(site).succeeded("Lifted our cordon of gpu-3")


@pytest.mark.parametrize("is_locked_down", [True, False])
def test_virtual_functions_are_refused_under_kernel_lockdown(site, is_locked_down):
    site.add("gpu-3", "v100-ib", gpufleet_networks=functions(8)).survey.is_locked_down = is_locked_down
    assert bool(play.site(site, check=True).says("gpu-3: its kernel is locked down")) == is_locked_down
