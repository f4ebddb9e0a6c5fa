"""The playbooks on clusters of one control plane and its workers."""

import sys
from pathlib import Path

from tests.lab import driver, installed, site
from tests.lab.host import Host
from tests.lab.layout import SSH_CONFIG

from . import floor
from .timing import timed

# The cases that do not depend on the cluster's size run only up to this one.
SMALL = 4
DELAY = f"-F {SSH_CONFIG} -o ProxyCommand='{sys.executable} -S {Path(__file__).with_name('delay.py')} 30 %h %p'"


def _boot(count, profile, groups):
    server = Host("cp-1", 1, groups=["kube_control_plane"])
    workers = [Host(f"worker-{number}", number, profile, groups) for number in range(2, count + 1)]
    spare = Host("spare", count + 1, profile)
    site.up([server, *workers, spare])
    return server, workers, spare


def plain(count):
    server, workers, spare = _boot(count, "plain", ["kube_node"])
    least = floor.seconds(server, workers)
    _boot(count, "plain", ["kube_node"])
    yield timed("plain_fresh", count, workers[0], floor=least)
    yield timed("plain_rerun", count, workers[0])
    added = {"kube_node": {"hosts": {spare.name: None}}}
    yield timed("plain_add", count, spare, f"--limit={spare.name}", inventory=added)
    if count <= SMALL:
        _boot(count, "plain", ["kube_node"])
        place = {"folder": installed.install(installed.tarball(), "bench"), "playbook": "gpufleet.cluster.site"}
        yield timed("plain_fresh_installed", count, workers[0], floor=least, **place)
        yield timed("plain_rerun_installed", count, workers[0], **place)
        site.drop_connections()
        far = {"ansible_ssh_common_args": DELAY, "gpufleet_api_via": server.name}
        yield timed("plain_rerun_30_ms", count, workers[0], variables=far, **place)


def gpu(count):
    _server, workers, spare = _boot(count, "h100-ib", ["kube_node", "gpu_nodes", "rdma_nodes"])
    yield timed("gpu_fresh", count, workers[0])
    yield timed("gpu_rerun", count, workers[0])
    yield timed("gpu_check", count, workers[0], "--check", "--diff")
    yield timed("doctor", count, workers[0], f"--limit=!{spare.name}", playbook="gpufleet.cluster.doctor")
    other = {"nvidia_driver_version": "580", "gpufleet_upgrade_batch": "100%"}
    yield timed("upgrade", count, workers[0], playbook="gpufleet.cluster.upgrade", variables=other)
    yield timed("gpu_add", count, spare, playbook="add-gpu-node.yml", inventory=driver.spares(spare.name))
