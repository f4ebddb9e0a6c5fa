"""The operator would delete GPU pods for a new driver. It gets each node only once that has no job."""

from tests.lab import driver as lab
from tests.lab import workloads

OLD = {"nvidia_driver_source": "operator", "nvidia_driver_version": "580.126.20"}
NEW = {**OLD, "nvidia_driver_version": "595.91.07", "gpufleet_job_timeout": 3}
UPGRADE = "gpufleet.cluster.upgrade"


def drivers():
    return [lab.host(name).shell("cat /sys/module/nvidia/version").strip() for name in ("gpu-1", "gpu-2")]


def test_a_job_keeps_the_old_driver_on_its_node():
    lab.play(variables=OLD).succeeded()
    job = workloads.start_job("week-long", "gpu-1")
    lab.play(variables=NEW).failed_with("cluster: release gpu-operator")
    lab.play(playbook=UPGRADE, variables=NEW).failed_with("gpu-1: its upgrade, because .* default/week-long")
    lab.play(variables=NEW).failed_with("gpu-1: take the GPU Operator's new pods")
    assert (drivers(), workloads.running("week-long")) == (["580.126.20", "595.91.07"], job)


def test_its_node_follows_when_it_has_ended():
    lab.kubectl("delete", "job/week-long", "--cascade=foreground")
    with workloads.watch("nodes") as nodes:
        lab.play(playbook=UPGRADE, variables=NEW).succeeded()
    assert (drivers(), workloads.cordons(nodes), workloads.leftovers()) == (["595.91.07"] * 2, ["gpu-1"], [])
    assert lab.play(variables=NEW).succeeded().changes == 0
