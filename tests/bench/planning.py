"""The controller's own work on made-up facts: the plan, the pools, and the doctor's report in all its forms."""

import multiprocessing
import resource
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from plugins.plugin_utils.cluster.records import Record
from plugins.plugin_utils.devices import fabric, nic_policies
from plugins.plugin_utils.diagnosis import doctor
from plugins.plugin_utils.planning import resolve, settings
from plugins.plugin_utils.planning.fleet import Fleet
from plugins.plugin_utils.planning.inventory import Member
from tests import fleets
from tests.lab.inventory import VARIABLES
from tests.unit.support import with_hardware

from .timing import row


def work(count):
    with tempfile.TemporaryDirectory() as root:
        cases, cluster = fleets.healthy_cases(with_hardware(Path(root)), count)
    started, members = time.monotonic(), []
    for number, case in enumerate(cases):
        groups = frozenset(["kube_node", "gpu_nodes", "rdma_nodes", *["kube_control_plane"] * (not number)])
        survey = replace(case.survey, membership=None, addresses={f"10.0.{number >> 8}.{number & 255}": "bond0"})
        members.append(Member(case.host, groups, settings.read(VARIABLES), survey))
    plan = resolve.resolve(Fleet(members, None), count)
    assert not plan.problems, plan.problems
    records = {one.name: Record.of(one.survey, gpu=True, rdma=True) for one in members}
    pools = {name: (record, fabric.resolve(plan.hosts[name].rdma_wishes, record)) for name, record in records.items()}
    nic_policies.arrange(pools, nic_policies.Options("26.7.1", False, 100, "nvcr.io/nvidia/mellanox", {}))
    report = doctor.examine(cases, cluster)
    assert all([report.text(), report.json(), report.junit(), report.html()])
    return row(
        "planning", count, time.monotonic() - started, peak=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    )


def measure():
    for count in (1024, 10240):
        with multiprocessing.Pool(1) as pool:
            yield pool.apply(work, [count])
