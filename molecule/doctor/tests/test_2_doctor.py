"""Faults are planted on several nodes at once, and each must be named at its node and layer, and nothing else."""

import json
from contextlib import ExitStack, contextmanager
from xml.etree import ElementTree

import pytest

from tests.lab import driver as lab
from tests.lab import workloads
from tests.lab.layout import KUBECONFIG, SSH_CONFIG

HOSTS = ("cp-1", "gpu-1", "gpu-2", "gpu-3", "gpu-4")
CONFIG = "/etc/containerd/config.toml"


def doctor(*arguments, **options):
    result = lab.play(*arguments, playbook="gpufleet.cluster.doctor", **options)
    assert result.says("The report is in"), result.output
    return result, json.loads(KUBECONFIG.with_suffix(".doctor.json").read_text())["findings"]


def files():
    """The kubelet may still be clearing away the pods of `verify`."""
    of_pods = ("var/lib/cni", "var/lib/containerd", "var/lib/kubelet/pods", "var/lib/kubelet/device-plugins")
    return {
        (name, *entry) for name in HOSTS for entry in lab.files_of(name).items() if not entry[0].startswith(of_pods)
    }


def named(findings):
    return {(one["node"], one["layer"], one["check"]) for one in findings}


@contextmanager
def script(name, plant, mend):
    lab.host(name).shell(plant)
    yield
    lab.host(name).shell(mend)


def edited(name, path, expression):
    return script(name, f"cp {path} /tmp/kept; sed -i -E '{expression}' {path}", f"cp /tmp/kept {path}")


def program(name, command, body):
    path = f"/usr/local/sbin/{command}"
    return script(name, f"printf '#!/bin/sh\\n%s\\n' '{body}' >{path}; chmod +x {path}", f"rm {path}")


@contextmanager
def wired(name, changes):
    """By a device's place in the profile, its new fields, or None to take it out."""
    before = json.loads(lab.host(name).shell("cat /etc/lab/hardware.json"))["devices"]
    after = [
        {**one, **changes.get(place, {})} for place, one in enumerate(before) if changes.get(place, {}) is not None
    ]
    lab.rewire(name, lambda profile: profile.update(devices=after))
    yield
    lab.rewire(name, lambda profile: profile.update(devices=before))


@contextmanager
def in_cluster(plant, mend, condition="true"):
    lab.shell(plant)
    lab.until(lambda: lab.shell(f"if {condition}; then echo yes; fi"))
    yield
    lab.shell(mend)


def plugin_is(state, name):
    pods = (
        f"kubectl get pods -n gpu-operator -l app=nvidia-device-plugin-daemonset --field-selector spec.nodeName={name}"
    )
    return f"{pods} | grep -q {state}" if state else f"! {pods} | grep -q plugin"


XID = 'echo "NVRM: Xid (PCI:0000:19:00): 79, pid=1, <script>alert(1)</script>"'
STALE_SPEC = "mkdir -p /etc/cdi; echo 'hostPath: /usr/lib/libcuda.so.1.2' >/etc/cdi/nvidia.yaml"
ROUNDS = {
    "hardware": {
        ("gpu-1", "pci", "gpus_present"): lambda: wired("gpu-1", {0: None}),
        ("gpu-1", "odd node", "GPU count"): None,
        ("gpu-2", "pci", "access_control"): lambda: wired(
            "gpu-2", {0: {"acs": 29}, 3: {"state": "2: INIT", "sm_lid": "0x0"}}
        ),
        # ACS counts on bare metal only, and the lab may be in a virtual machine.
        ("gpu-2", "ports", "ports_active"): lambda: program("gpu-2", "systemd-detect-virt", "exit 1"),
        ("gpu-3", "pci", "pcie_links"): lambda: wired(
            "gpu-3", {2: {"width": 4}, 1: {"firmware": "1", "link_downed": 40}}
        ),
        ("gpu-3", "odd node", "PCIe width"): None,
        ("gpu-3", "odd node", "HCA firmware"): None,
        ("gpu-3", "ports", "link_flaps"): None,
        ("gpu-4", "driver", "mig_instances"): lambda: wired(
            "gpu-4", {0: {"mig": "Enabled"}, 1: {"rate": "100 Gb/sec"}}
        ),
        ("gpu-4", "ports", "link_rates"): None,
        ("gpu-4", "odd node", "link rate"): None,
    },
    "drivers": {
        ("gpu-1", "driver", "driver_answers"): lambda: edited("gpu-1", "/usr/lib/lab/nvml-version", "s/595/610/"),
        ("gpu-1", "rdma stack", "device_nodes"): lambda: script(
            "gpu-1", "rm /dev/infiniband/rdma_cm", "modprobe overlay"
        ),
        ("gpu-2", "driver", "fatal_xid"): lambda: program("gpu-2", "dmesg", XID),
        ("gpu-2", "rdma stack", "namespace_mode"): lambda: program("gpu-2", "rdma", "echo netns exclusive"),
        ("gpu-3", "fabric manager", "fabric_up"): lambda: script(
            "gpu-3", "systemctl stop nvidia-fabricmanager", "systemctl start nvidia-fabricmanager"
        ),
        ("gpu-3", "ports", "guids"): lambda: wired("gpu-3", {1: {"guid": "0000:0000:0000:0000"}}),
        ("gpu-4", "kernel module", "next_kernel_has_driver"): lambda: script(
            "gpu-4", "touch /boot/vmlinuz-6.12.2-amd64", "rm /boot/vmlinuz-6.12.2-amd64"
        ),
        ("gpu-4", "rdma stack", "next_kernel_has_stack"): None,
        ("gpu-4", "toolkit", "cdi_specs"): lambda: script("gpu-4", STALE_SPEC, "rm /etc/cdi/nvidia.yaml"),
    },
    "runtimes": {
        ("gpu-1", "runtime", "nvidia_runtime"): lambda: edited("gpu-1", CONFIG, "s/runtimes.nvidia/runtimes.other/"),
        ("gpu-1", "toolkit", "device_links"): lambda: script("gpu-1", "mv /dev/char /dev/c", "mv /dev/c /dev/char"),
        ("gpu-2", "runtime", "cgroup_drivers"): lambda: edited("gpu-2", CONFIG, "s/(SystemdCgroup = )true/\\1false/"),
        ("gpu-3", "runtime", "runtime_config"): lambda: edited(
            "gpu-3", CONFIG, 's/^version = 2/version = 4\\npassword = "hunter2"/'
        ),
        ("gpu-4", "kernel module", "module_loaded"): lambda: script(
            "gpu-4", "mkdir /sys/module/nouveau", "rmdir /sys/module/nouveau"
        ),
        ("gpu-4", "kubelet", "kubelet_running"): lambda: script(
            "gpu-4", "systemctl stop kubelet", "systemctl start kubelet"
        ),
    },
    "plugins": {
        ("gpu-1", "device plugin", "gpu_plugin_placed"): lambda: in_cluster(
            "kubectl label node gpu-1 nvidia.com/gpu.deploy.operands=false", "true", plugin_is(None, "gpu-1")
        ),
        ("gpu-2", "gpu resources", "gpus_offered"): lambda: in_cluster(
            f"ssh -F {SSH_CONFIG} root@{lab.host('gpu-2').address} touch /etc/lab/mute-gpu-plugin; "
            "kubectl delete pods -n gpu-operator --field-selector spec.nodeName=gpu-2",
            "true",
            plugin_is("Running", "gpu-2") + " && kubectl get node gpu-2 -o yaml | grep -q 'nvidia.com/gpu: .0'",
        ),
        ("gpu-3", "kubelet", "in_service"): lambda: in_cluster("kubectl cordon gpu-3", "kubectl uncordon gpu-3"),
        ("gpu-3", "hca", "hcas_present"): lambda: script(
            "gpu-3", "rm /sys/bus/pci/devices/0000:1a:00.0 /sys/class/infiniband/mlx5_0", "modprobe overlay"
        ),
        ("gpu-3", "odd node", "HCA count"): None,
        ("gpu-3", "odd node", "HCA names"): None,
    },
}


def test_a_healthy_fleet_gives_no_finding_in_one_call_for_each_host_and_stays_as_it_was():
    before = files()
    result, findings = doctor("-vvv")
    assert (findings, result.succeeded().changes) == ([], 0)
    assert {result.module_calls(lab.host(name)) for name in HOSTS} == {1}
    assert not result.says("client-key-data")
    assert files() ^ before == set()


def test_drift_and_a_pod_that_can_never_run_are_warnings():
    pod = workloads.template("typo")["spec"]
    pod["containers"][0]["resources"] = {"limits": {"rdma/hca": 1}}
    workloads.create("v1", "Pod", "typo", pod)
    result, findings = doctor("--limit=gpu-3", variables={"nvidia_driver_version": "580"})
    lab.kubectl("delete", "pod/typo")
    result.succeeded()
    assert named(findings) == {
        ("gpu-3", "drift", "nvidia_driver_version"),
        ("cluster", "cluster", "unschedulable_pods"),
    }


@pytest.mark.parametrize("kind", ["hardware", "drivers", "plugins", "runtimes"])
def test_each_planted_fault_is_named_at_its_node_and_layer(kind):
    with ExitStack() as stack:
        for plant in filter(None, ROUNDS[kind].values()):
            stack.enter_context(plant())
        result, findings = doctor()
    if kind == "plugins":
        lab.host("gpu-2").shell("rm /etc/lab/mute-gpu-plugin")
        lab.kubectl("label", "node", "gpu-1", "nvidia.com/gpu.deploy.operands-")
    assert (result.status != 0, named(findings)) == (True, set(ROUNDS[kind]))
    assert all(one["evidence"] and one["fix"] for one in findings)
    pages = [KUBECONFIG.with_suffix(f".doctor.{ending}").read_text() for ending in ("xml", "html")]
    assert ElementTree.fromstring(pages[0]).findall("testcase/failure")
    assert not any("hunter2" in text or "<script" in text for text in [*pages, result.output])


def test_a_hung_tool_a_dead_host_and_a_dead_api_are_findings_and_the_rest_still_comes():
    lab.power_off("cp-1")
    with program("gpu-1", "nvidia-smi", "exec sleep 99"), wired("gpu-2", {1: {"state": "1: DOWN"}}):
        result, findings = doctor("--timeout=2", "--limit=cp-1,gpu-1,gpu-2")
    result.failed_with("nvidia-smi did not answer within 20 s")
    assert named(findings) == {
        ("cp-1", "host", "reachable"),
        ("cluster", "cluster", "api"),
        ("gpu-1", "driver", "driver_answers"),
        ("gpu-2", "ports", "ports_active"),
    }
