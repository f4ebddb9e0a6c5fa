"""The checks of `verify`, in their order. A node that fails one is left out of the fabric's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from .. import report
from ..cluster.api import holds
from ..devices.plugin_config import is_gpu_resource
from ..diagnosis.case import Case
from ..diagnosis.reports import Report
from ..diagnosis.rules import FAULT, Finding
from . import all_reduce, node_checks
from .bandwidth import Bandwidth
from .bench import BANDWIDTH, CUDA, DCGM, DEVICES, DOCTOR, LAYERS, NCCL, Bench, has_whole_gpus, rails, taken


def run(bench: Bench) -> Report:
    fit = [case for case in bench.cases.values() if _admit(bench, case)]
    node_checks.gpus(bench, [case for case in fit if case.gpu])
    node_checks.rdma_devices(bench, [case for case in fit if case.rdma])
    for group in _by_link_layer(bench, fit):
        Bandwidth(bench, group).measure()
        for team in _by_gpus(bench, group):
            all_reduce.measure(bench, team)
    bench.report.notes += report.by_cause(bench.left_out)
    if not bench.report.findings and not any(bench.has_passed(host, layer) for host in bench.cases for layer in LAYERS):
        advice = "Run it when a node is free and not cordoned." if bench.cases else "Check the groups and --limit."
        nothing = Finding.of("cluster", "cluster", FAULT, "tested_nothing", [f"no GPU or HCA was tested. {advice}"])
        bench.report.findings.append(nothing)
    return bench.report


def _admit(bench: Bench, case: Case) -> bool:
    """Enters a node in the report, and says whether it can take pods."""
    applies = {
        CUDA: case.gpu,
        DCGM: case.gpu and bench.settings["gpufleet_verify_dcgm_level"],
        DEVICES: case.rdma,
        BANDWIDTH: case.rdma,
        NCCL: case.gpu and case.rdma,
    }
    bench.report.add_node(case, {"host": "ok", **{layer: "not checked" for layer in applies if applies[layer]}})
    if case["mistaken_identity"]:
        bench.judge(case.host, "host", case["mistaken_identity"])
        return False
    if case["error"] or not holds(case.node, "Ready"):
        bench.judge(case.host, "host", f"it {'cannot be reached' if case['error'] else 'is no Ready node'}. {DOCTOR}")
        return False
    if case.node["spec"].get("unschedulable"):
        bench.leave_out(case.host, "left out, since it is cordoned.")
        return False
    return True


def _by_link_layer(bench: Bench, cases: Sequence[Case]) -> Iterable[list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        if not bench.has_passed(case.host, DEVICES):
            continue
        if any(is_gpu_resource(name) or name.startswith("rdma/") for name in taken(case)):
            bench.leave_out(case.host, "left out of the fabric's checks, which would slow its running jobs.")
        else:
            groups[rails(case)[0].link_layer].append(case)
    return groups.values()


def _by_gpus(bench: Bench, cases: Sequence[Case]) -> Iterable[list[Case]]:
    teams = defaultdict(list)
    for case in cases:
        if bench.has_passed(case.host, CUDA) and has_whole_gpus(case):
            teams[case.survey.gpus[0].device_id, len(case.survey.gpus)].append(case)
    return teams.values()
