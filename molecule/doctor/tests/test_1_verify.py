"""Workloads on the GPUs and over the fabric."""

import json

from tests.lab import driver as lab
from tests.lab import workloads
from tests.lab.layout import KUBECONFIG


def verify(**variables):
    result = lab.play(playbook="gpufleet.cluster.verify", variables={"gpufleet_verify_timeout": 120, **variables})
    assert "gpufleet-verify" not in lab.kubectl("get", "namespaces")
    assert result.says("The report is in"), result.output
    return result, json.loads(KUBECONFIG.with_suffix(".verify.json").read_text())


def named(report):
    return [(one["node"], one["layer"]) for one in report["findings"]]


def test_a_slow_rail_is_pinned_on_its_node_and_the_rest_passes():
    lab.host("gpu-3").shell("echo 97 >/etc/lab/speed-mlx5_5")
    result, report = verify(gpufleet_verify_dcgm_level=3)
    lab.host("gpu-3").shell("rm /etc/lab/speed-mlx5_5")
    result.failed_with(r"gpu-3 bandwidth fault rail 3 \(mlx5_5\) reaches 97 Gb/s, below its floor of 300")
    assert named(report) == [("gpu-3", "bandwidth")]
    assert set(report["nodes"]["gpu-4"]["layers"].values()) == {"ok"}
    assert {rail["measured_gbps"] for rail in report["nodes"]["gpu-4"]["rails"]} == {390}


def test_busy_gpus_are_left_alone_and_tcp_and_a_memory_limit_are_faults():
    job = workloads.start_job("week-long", "gpu-1")
    lab.host("gpu-2").shell("touch /etc/lab/no-verbs")
    lab.host("gpu-3").shell("echo 65536 >/etc/lab/locked-memory")
    result, report = verify()
    assert workloads.running("week-long") == job
    lab.kubectl("delete", "job/week-long", "--cascade=foreground")
    result.failed_with("gpu-1: left out of the fabric's checks", "NCCL fell back to TCP", "may lock only 65536")
    assert named(report) == [("gpu-3", "rdma devices"), ("gpu-2", "nccl")]
    assert report["nodes"]["gpu-1"]["layers"]["cuda"] == "ok"
