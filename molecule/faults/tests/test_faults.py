"""Runs that are killed or that lose something. Each is run again, and must end as an undisturbed one would."""

import itertools
import random
import time
from contextlib import contextmanager

import pytest

from tests.lab import driver as lab
from tests.lab import site, workloads
from tests.lab.layout import STATE

SPARE = lab.spares("gpu-2")
# Each kill comes a seeded while after a task has begun, and the next run starts from what it left.
KILLS = {
    "site": [
        "ofed : Install the RDMA",
        "Install the NVIDIA driver",
        "kubeadm : Prepare a host",
        "Reboot one host",
        "Create or tune the control plane",
        "flannel : Install",
        "Join the cluster",
        "Install the GPU Operator",
        "Install the Network Operator",
        "Prove the nodes",
    ],
    "add_gpu_node": ["containerd : Install", "Create the Nodes", "Join the cluster", "Prove the nodes"],
    "upgrade": [
        "Save an etcd snapshot",
        "Install the GPU Operator",
        "Wait for jobs",
        "Save its versions",
        "Tune the control plane|Create or tune",
        "Reboot]",
        "Hand the nodes",
        "Prove the nodes and uncordon",
    ],
}
OLD = {"kubeadm_version": "1.33", "ofed_version": "3.4.0", "gpu_operator_version": "26.3.3"}
NEW = {"kubeadm_version": "1.34", "ofed_version": "3.5.0", "gpu_operator_version": "26.7.0"}
CHANCE = random.Random(6)


def start(playbook, variables):
    inventory = None if playbook == "site" else SPARE
    # While skipped hosts are hidden, a task's title comes only with its first result.
    settings = {"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true"}
    return lab.start(playbook=f"gpufleet.cluster.{playbook}", inventory=inventory, variables=variables, **settings)


def await_task(process, titles):
    seen = []
    for line in process.stdout:
        seen.append(line)
        if line.startswith("TASK") and "Validating" not in line and any(one in line for one in titles.split("|")):
            return
    raise AssertionError(f"no task {titles} in:\n{''.join(seen[-60:])}")


def assert_finishes(playbook, variables, *shown):
    result = lab.finish(start(playbook, variables)).succeeded()
    assert all(result.says(pattern) for pattern in shown), result.output[-3000:]
    assert workloads.leftovers() == []
    assert lab.finish(start(playbook, variables)).succeeded().changes == 0


@pytest.fixture(scope="module")
def finished():
    """The playbooks that have run to their end."""
    return set()


def catch_up(finished, playbook):
    """Finishes what an earlier test that failed has left, so that it takes no later one with it."""
    for earlier in itertools.takewhile(lambda name: name != playbook, KILLS):
        if earlier not in finished:
            lab.finish(start(earlier, NEW if earlier == "upgrade" else OLD)).succeeded()
            finished.add(earlier)


@pytest.mark.parametrize(
    ("playbook", "variables", "shown"),
    [
        ("site", OLD, "gpu-1 yes v1.33.4 580.126.20 2/2"),
        ("add_gpu_node", OLD, "gpu-2 yes v1.33.4 580.126.20 2/2"),
        ("upgrade", NEW, "cp-1 yes v1.34.3 .* gpu-1 yes v1.34.3 .* gpu-2 yes v1.34.3 580.126.20 2/2"),
    ],
)
def test_a_run_that_is_killed_again_and_again_still_finishes(finished, playbook, variables, shown):
    catch_up(finished, playbook)
    for titles in KILLS[playbook]:
        process = start(playbook, variables)
        try:
            await_task(process, titles)
            time.sleep(CHANCE.uniform(0, 1.5))
        finally:
            lab.kill(process)
        site.drop_connections()
        for name in ("gpu-1", "gpu-2"):
            site.wait_for(lab.host(name))
    assert_finishes(playbook, variables, shown)
    finished.add(playbook)


@contextmanager
def cut_off(host):
    lab.shell(f"ip link set port{host.number} down")
    site.drop_connections()
    try:
        yield
    finally:
        lab.shell(f"ip link set port{host.number} up")


@contextmanager
def full_disk(host):
    folders = "/var/cache/apt/archives /var/lib/apt/lists"
    host.shell(f"for one in {folders}; do mount -t tmpfs -o size=4k full $one; head -c 4096 /dev/zero >$one/x; done")
    try:
        yield
    finally:
        host.shell(f"umount {folders}")


@contextmanager
def stopped_mirror(_host):
    (STATE / "mirror").rename(STATE / "mirror-away")
    try:
        yield
    finally:
        (STATE / "mirror-away").rename(STATE / "mirror")


def toolkit_of_gpu_1():
    return lab.host("gpu-1").shell("dpkg-query --show nvidia-container-toolkit")


@pytest.mark.parametrize("fault", [cut_off, full_disk, stopped_mirror])
def test_an_upgrade_that_loses_something_stops_and_finishes_later(finished, fault):
    catch_up(finished, None)
    finished.remove("upgrade")
    toolkit = "1.20" if "1.21" in toolkit_of_gpu_1() else "1.21"
    variables = {**NEW, "nvidia_container_toolkit_version": toolkit}
    process = start("upgrade", variables)
    await_task(process, "Save its versions")
    with fault(lab.host("gpu-1")):
        lab.finish(process).failed_with("gpu-1: ", "gpu-2: its upgrade, because the roll has stopped")
    assert_finishes("upgrade", variables)
    assert f"{toolkit}.0" in toolkit_of_gpu_1()
    finished.add("upgrade")
