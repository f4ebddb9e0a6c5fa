"""The checks of `verify`, in their order. A node that fails one is left out of the fabric's."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ...module_utils.errors import tail
from ...module_utils.hardware import Hca
from .. import report
from ..cluster import nodes, pods, proof_pod
from ..cluster.api import Object, holds
from ..devices.plugin_config import GPU, is_gpu_resource
from ..devices.sharing import Sharing
from ..diagnosis.case import Case
from ..diagnosis.reports import Report
from ..diagnosis.rules import FAULT, Finding
from ..planning.settings import Settings
from . import programs
from .jobs import Result, Runner
from .pairing import Tournament

CUDA, DCGM, DEVICES, BANDWIDTH, NCCL = LAYERS = ["cuda", "dcgm", "rdma devices", "bandwidth", "nccl"]
DOCTOR = "Run doctor."


def _taken(case: Case) -> Counter[str]:
    return sum((pods.limits(pod) for pod in case.pods if pod["status"].get("phase") not in pods.FINISHED), Counter())


def _is_whole(case: Case) -> bool:
    offers = {name: count for name, count in nodes.offers(case.node).items() if is_gpu_resource(name)}
    return offers == {GPU: len(case.survey.gpus)} and not (Sharing.on(case.node) or Sharing()).config


def free_gpus(case: Case) -> dict[str, int]:
    """Whole GPUs are all taken. Of divided ones it is one share, and only while no other pod could feel it."""
    offers, taken = nodes.offers(case.node), _taken(case)
    if _is_whole(case):
        return {GPU: offers[GPU] - taken[GPU]} if offers[GPU] > taken[GPU] else {}
    return {} if any(map(is_gpu_resource, taken)) else dict.fromkeys(sorted(filter(is_gpu_resource, offers))[:1], 1)


def rails(case: Case) -> tuple[dict[str, int], list[Hca]]:
    """One share of each pool of compute HCAs, and those HCAs."""
    pools = case.cluster.pools(case.node) if case.cluster else []
    chosen = [
        (pool, hca) for pool in pools for hca in case.hardware.hcas if hca.role == "compute" and pool.selects(hca)
    ]
    names = {hca.name for _pool, hca in chosen}
    return {pool.resource: 1 for pool, _hca in chosen}, [hca for hca in case.survey.compute_hcas if hca.name in names]


class Verification:
    def __init__(self, cases: Sequence[Case], runner: Runner, settings: Settings) -> None:
        self.cases, self.runner, self.settings = (
            {case.host: case for case in cases if case.gpu or case.rdma},
            runner,
            settings,
        )
        self.report = Report("verify", ["host", *LAYERS])
        self.failed: set[str] = set()
        self.left_out: dict[str, list[str]] = defaultdict(list)

    def run(self) -> Report:
        fit = []
        for host, case in self.cases.items():
            due = [CUDA] * case.gpu + [DCGM] * bool(case.gpu and self.settings["gpufleet_verify_dcgm_level"])
            due += [DEVICES, BANDWIDTH] * case.rdma + [NCCL] * (case.gpu and case.rdma)
            self.report.add_node(case, {"host": "ok", **dict.fromkeys(due, "not checked")})
            if case["error"] or not holds(case.node, "Ready"):
                self._judge(
                    host, "host", f"it {'cannot be reached' if case['error'] else 'is no Ready node'}. {DOCTOR}"
                )
            elif case.node["spec"].get("unschedulable"):
                self.left_out[host].append("left out, since it is cordoned.")
            else:
                fit.append(case)
        self._cuda([case for case in fit if case.gpu])
        self._devices([case for case in fit if case.rdma])
        groups = defaultdict(list)
        for case in (case for case in fit if case.rdma and self._has_passed(case, DEVICES)):
            if any(is_gpu_resource(name) or name.startswith("rdma/") for name in _taken(case)):
                self.left_out[case.host].append("left out of the fabric's checks, which would slow its running jobs.")
            else:
                groups[rails(case)[1][0].link_layer].append(case)
        for group in groups.values():
            self._bandwidth(group)
            alike = defaultdict(list)
            for case in (case for case in group if self._has_passed(case, CUDA) and _is_whole(case)):
                alike[case.survey.gpus[0].device_id, len(case.survey.gpus)].append(case)
            for team in alike.values():
                self._all_reduce(team)
        self.report.notes += report.by_cause(self.left_out)
        return self.report

    def _has_passed(self, case: Case, layer: str) -> bool:
        return case.host not in self.failed and self.report.nodes[case.host]["layers"].get(layer) == "ok"

    def _judge(self, host: str, layer: str, *faults: str | None) -> None:
        found = [fault for fault in faults if fault]
        self.report.nodes[host]["layers"][layer] = FAULT if found else "ok"
        if found:
            self.failed.add(host)
            self.report.findings.append(Finding.of(host, layer, FAULT, layer.replace(" ", "_"), found))

    def _pod(self, case: Case, kind: str, limits: Mapping[str, int], script: str, **variables: str) -> Object:
        stack, has_gpus = case.gpu_stack, any(map(is_gpu_resource, limits))
        is_legacy = has_gpus and case.survey.has_legacy_driver
        runtime_class = stack.runtime_class if stack and not stack.by_cdi else "nvidia" if is_legacy and stack else None
        image = self.settings[
            "gpufleet_proof_legacy_image" if is_legacy and kind == "cuda" else f"gpufleet_verify_{kind}_image"
        ]
        pod = proof_pod.definition(case.name, image, limits, runtime_class if has_gpus else None, script)
        spec, (container,) = pod["spec"], pod["spec"]["containers"]
        container["env"] = [{"name": name, "value": value} for name, value in variables.items()]
        container["env"].append({"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}})
        if kind != "cuda":
            container["securityContext"] = {"capabilities": {"add": ["SYS_ADMIN" if kind == "dcgm" else "IPC_LOCK"]}}
            container["volumeMounts"] = [{"name": "shm", "mountPath": "/dev/shm"}]
            spec["volumes"] = [{"name": "shm", "emptyDir": {"medium": "Memory"}}]
            # RoCE's addresses are those of the host's interfaces.
            spec["hostNetwork"] = kind != "dcgm" and rails(case)[1][0].link_layer == "ethernet"
        return pod

    def _usable(self, results: Mapping[str, Result]) -> dict[str, Result]:
        for host in (host for host in results if results[host].crowded_out):
            self.left_out[host].append("left out of a check, since another pod took its devices first.")
        return {host: result for host, result in results.items() if not result.crowded_out}

    def _cuda(self, cases: Sequence[Case]) -> None:
        free = {}
        for case in cases:
            if not any(map(is_gpu_resource, nodes.offers(case.node))):
                self._judge(case.host, CUDA, f"it offers no GPU. {DOCTOR}")
            elif limits := free_gpus(case):
                free[case.host] = limits
            else:
                self.left_out[case.host].append("left out of the GPU checks, since it has no free GPU.")
        counts = {host: sum(limits.values()) for host, limits in free.items()}
        templates = {
            host: self._pod(self.cases[host], "cuda", free[host], programs.CUDA, GPUS=str(counts[host]))
            for host in free
        }
        for host, result in self._usable(self.runner.run(templates)).items():
            shortfall = proof_pod.shortfall(result.output, gpus=counts[host], verbs_devices=[])
            wrong = "CUDA gave a wrong result" * (result.output.count("Test PASSED") < counts[host])
            cause = result.failure or (shortfall and f"its pod {shortfall}") or wrong
            self._judge(host, CUDA, cause and f"{cause}. {DOCTOR}")
        level = self.settings["gpufleet_verify_dcgm_level"]
        due = [
            host for host in free if level and self._has_passed(self.cases[host], CUDA) and _is_whole(self.cases[host])
        ]
        templates = {host: self._pod(self.cases[host], "dcgm", free[host], programs.dcgm(level)) for host in due}
        for host, result in self._usable(self.runner.run(templates)).items():
            lines = [
                " ".join(line.replace("|", " ").split()) for line in re.findall(r"(?m)^.*\bFail\b.*", result.output)
            ]
            cause = "; ".join(lines[:4]) or result.failure
            self._judge(
                host, DCGM, cause and f"DCGM's diagnostic failed: {cause}. Run `dcgmi diag --run {level}` there."
            )

    def _devices(self, cases: Sequence[Case]) -> None:
        templates = {}
        for case in cases:
            limits, offers = rails(case)[0], nodes.offers(case.node)
            if not limits and any(name.startswith("nvidia.com/") and not is_gpu_resource(name) for name in offers):
                self.left_out[case.host].append("left out of the RDMA checks, which need a pool of the shared plugin.")
            elif not limits or limits.keys() - offers.keys():
                self._judge(case.host, DEVICES, f"it offers no pool of its compute HCAs. {DOCTOR}")
            else:
                templates[case.host] = self._pod(case, "rdma", limits, programs.RDMA)
        for host, result in self._usable(self.runner.run(templates)).items():
            devices = [str(hca.verbs_device) for hca in rails(self.cases[host])[1]]
            listing = re.sub(r"(?m)^GPU \d+:.*", "", result.output)
            shortfall = result.failure or proof_pod.shortfall(listing, gpus=0, verbs_devices=devices)
            limit = tail(result.output, 1).removeprefix("locked ")
            locked = f"its pods may lock only {limit} bytes. Set LimitMEMLOCK=infinity in the runtime's unit."
            self._judge(
                host, DEVICES, f"its pod: {shortfall}. {DOCTOR}" if shortfall else locked * (limit != "unlimited")
            )

    def _bandwidth(self, group: Sequence[Case]) -> None:
        hcas = {case.host: rails(case)[1] for case in group}
        tournament = Tournament({host: len(found) for host, found in hcas.items()})
        notes: dict[tuple[str, int], str] = {}

        def pod(host: str, script: str) -> Object:
            return self._pod(self.cases[host], "rdma", rails(self.cases[host])[0], script)

        def names(host: str, chosen: Sequence[int]) -> dict[int, str]:
            return {rail: str(hcas[host][rail].name) for rail in chosen}

        while pairs := tournament.next_round():
            self.runner.progress(f"Measuring {len(pairs)} pairs at once, round {tournament.rounds}.")
            servers = self.runner.start(
                {one: pod(one, programs.bandwidth_server(names(one, chosen))) for one, _client, chosen in pairs}
            )
            places = self.runner.addresses(servers)
            clients = {
                other: pod(other, programs.bandwidth_client(names(other, chosen), str(places[one])))
                for one, other, chosen in pairs
                if places[one]
            }
            results = self.runner.run(clients)
            self.runner.stop(servers)
            for one, other, chosen in pairs:
                result = results.get(other, Result(failure=f"the server on {one} did not start"))
                for rail in chosen:
                    output = programs.by_rail(result.output).get(rail, "")
                    speed, ends = programs.bandwidth(output), (hcas[one][rail], hcas[other][rail])
                    floor = (
                        min(hca.rate_gbps or 0 for hca in ends) * self.settings["gpufleet_verify_bandwidth_floor"] / 100
                    )
                    tournament.record(one, other, rail, fast=speed is not None and speed >= floor)
                    said = (
                        f"fails ({tail(output, 1) or result.failure})"
                        if speed is None
                        else f"reaches {speed:.0f} Gb/s, below its floor of {floor:.0f}"
                    )
                    for host, hca in zip((one, other), ends):
                        notes[host, rail] = said if speed is None or speed < floor else notes.get((host, rail), "")
                        shown = next(entry for entry in self.report.nodes[host]["rails"] if entry["hca"] == hca.name)
                        shown["measured_gbps"] = max(shown["measured_gbps"] or 0, speed or 0)
        for host in hcas:
            self._judge_rails(host, hcas[host], tournament, notes)

    def _judge_rails(
        self, host: str, hcas: Sequence[Hca], tournament: Tournament, notes: Mapping[tuple[str, int], str]
    ) -> None:
        faults = []
        for rail, hca in enumerate(hcas):
            partners = ", ".join(tournament.slow_with.get((host, rail), []))
            if partners and (host, rail) not in tournament.sound:
                doubt = "" if tournament.is_at_fault((host, rail)) else ", and either end may be at fault"
                faults.append(
                    f"rail {rail} ({hca.name}) {notes[host, rail]}, with {partners}{doubt}. "
                    "Check its cable, its switch port and its PCIe link."
                )
        if faults or not tournament.open_rails(host):
            self._judge(host, BANDWIDTH, *faults)
        else:
            self.left_out[host].append("not all its rails were measured, for want of a free partner.")

    def _all_reduce(self, team: Sequence[Case]) -> None:
        if len(team) < 2:
            self.left_out[team[0].host].append("left out of the all-reduce, for want of a free partner of its kind.")
            return
        gpus = len(team[0].survey.gpus)

        def pod(rank: int, leader: str) -> Object:
            limits, hcas = rails(team[rank])
            variables = {"NCCL_DEBUG": "INFO", "NCCL_IB_HCA": "=" + ",".join(str(hca.name) for hca in hcas)}
            return self._pod(
                team[rank],
                "nccl",
                {GPU: gpus, **limits},
                programs.all_reduce(len(team), rank, gpus, leader),
                **variables,
            )

        jobs = self.runner.start({team[0].host: pod(0, "$POD_IP")})
        leader = self.runner.addresses(jobs)[team[0].host]
        jobs.update(
            self.runner.start({team[rank].host: pod(rank, leader) for rank in range(1, len(team))}) if leader else {}
        )
        results = self.runner.results(jobs)
        if len(self._usable(results)) < len(results):
            return
        capacity = min(sum(hca.rate_gbps or 0 for hca in rails(case)[1][:gpus]) for case in team)
        floor = capacity * self.settings["gpufleet_verify_nccl_floor"] / 100
        by_socket = [host for host, result in results.items() if programs.uses_sockets(result.output)]
        for host, result in results.items():
            speed = programs.bus_bandwidth(result.output)
            if host in by_socket:
                self._judge(host, NCCL, "NCCL fell back to TCP. Check that the image has the verbs libraries.")
            elif not by_socket and (result.failure or speed is None):
                self._judge(host, NCCL, f"the all-reduce failed: {result.failure or 'it gave no result'}. {DOCTOR}")
            elif not by_socket and speed is not None:
                slow = (
                    f"the all-reduce reaches {speed:.0f} Gb/s, below its floor of {floor:.0f}. "
                    "See doctor for ACS and GPUDirect."
                )
                self._judge(host, NCCL, slow * (speed < floor))
                self.report.nodes[host]["all_reduce_gbps"] = speed
