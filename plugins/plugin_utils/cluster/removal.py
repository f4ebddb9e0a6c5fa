"""Empties the Nodes that leave. Either all end up drained, or all are put back in service."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils.errors import Refusal
from .. import report
from ..upgrading import jobs, progress
from ..upgrading.jobs import Workloads
from . import drain, lease, pods
from .api import Api, Object, holds

UNCHANGED = "No node was removed."


@dataclass
class Removal:
    api: Api
    # The result of `removal_plan`.
    plan: Mapping[str, Any]
    reached: Collection[str]
    say: Callable[[str], None]

    def __post_init__(self) -> None:
        found = {host: self.api.get(f"/api/v1/nodes/{name}") for host, name in self.plan["nodes"].items()}
        self.nodes: dict[str, Object] = {host: node for host, node in found.items() if node}
        # The pods of a host that answers neither the cluster nor us are gone already, whatever their budgets say.
        self.alive = {
            host: node["metadata"]["name"]
            for host, node in self.nodes.items()
            if holds(node, "Ready") or host in self.reached
        }

    def require_right_machines(self) -> None:
        """A host that answers has been asked who it is."""
        problems = {}
        for host in self.nodes:
            if host in self.reached or host not in self.plan["hosts"]:
                continue
            if host in self.alive:
                cause = "it does not answer, but its Node is Ready, and so may be another machine."
                problems[host] = [f"{cause} Check its ansible_host, or power it off and wait until it is NotReady."]
            elif host in self.plan["doubtful"]:
                cause = "it does not answer, and the Node of its name has another address."
                problems[host] = [f"{cause} Check gpufleet_kubeconfig, or set its kubeadm_node_address."]
        if problems:
            raise Refusal("\n".join([UNCHANGED, *report.by_cause(problems)]))

    def drain(self, *, check_mode: bool) -> list[str]:
        """Returns the steps."""
        names = [node["metadata"]["name"] for node in self.nodes.values()]
        steps = [
            f"cordon {node['metadata']['name']}"
            for node in self.nodes.values()
            if not node["spec"].get("unschedulable")
        ]
        if check_mode:
            workloads = self._workloads()
            steps += [f"wait for {pods.name(pod)}" for name in self.alive.values() for pod in workloads.jobs[name]]
            return steps + self._evictions(workloads)
        deadline = time.monotonic() + self.plan["job_timeout"]
        try:
            for name in names:
                progress.close(self.api, name)
            time.sleep(drain.SETTLING_SECONDS)
            # Again if a job that tolerates the cordon has come during the evictions.
            while True:
                workloads = self._await_jobs(deadline)
                steps += self._evictions(workloads)
                self._evict(workloads)
                if not self._busy(self._workloads()):
                    return steps
        except Refusal as failure:
            for name, node in zip(names, self.nodes.values()):
                if progress.stage_of(node) in (None, progress.WAITING):
                    progress.reopen(self.api, name)
            raise Refusal(f"{UNCHANGED}\n{failure}") from None

    def _workloads(self) -> Workloads:
        return Workloads.read(self.api, self.plan["evictable_owners"])

    def _busy(self, workloads: Workloads) -> dict[str, list[Object]]:
        return {host: workloads.jobs[name] for host, name in self.alive.items() if workloads.jobs[name]}

    def _evictions(self, workloads: Workloads) -> list[str]:
        return [f"evict {jobs.eviction_text(pod)}" for name in self.alive.values() for pod in workloads.others[name]]

    def _await_jobs(self, deadline: float) -> Workloads:
        started, last_word = time.monotonic(), 0.0
        while busy := self._busy(workloads := self._workloads()):
            lease.require_held(self.api)
            now = time.monotonic()
            if now >= deadline:
                raise Refusal("\n".join(self._still_runs(host, found) for host, found in busy.items()))
            if not last_word or now - last_word > 60:
                last_word = now
                self.say("\n".join(f"{host}: waiting for {pods.listing(found)}" for host, found in busy.items()))
            time.sleep(min(1 + (now - started) / 20, 15))
        return workloads

    def _still_runs(self, host: str, running: list[Object]) -> str:
        fix = jobs.how_to_evict(running, self.plan["evictable_owners"])
        return f"{host}: after {self.plan['job_timeout']} s it still runs {pods.listing(running)}. {fix}"

    def _evict(self, workloads: Workloads) -> None:
        for host, name in self.alive.items():
            self.say(jobs.draining_text(host, workloads.others[name]))
            is_ready = holds(self.nodes[host], "Ready")
            try:
                drain.evict(
                    self.api, name, workloads.others[name], self.plan["drain_timeout"], self.say, await_exit=is_ready
                )
            except Refusal as failure:
                raise Refusal(
                    f"{failure} Make room for those pods elsewhere, or raise gpufleet_drain_timeout."
                ) from None
