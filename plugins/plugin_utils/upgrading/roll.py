"""The roll: cordons nodes in their order, waits for their jobs, drains them, and notes how each one ended."""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.host import Host, wait_until
from ...module_utils.survey import Survey
from .. import report
from ..cluster import drain, fitness, lease, nodes, pods, records
from ..cluster.api import Api, Object, holds, scratch_folder
from . import jobs, order, progress, sickness
from .jobs import Workloads

# For a node that only looked sick, as one does while its plugin restarts.
RECOVERY_SECONDS = 60
SICK_FIX = "Repair it, or upgrade it as it is with -e gpufleet_upgrade_sick=true"


@dataclass
class Journal:
    """What this run knows between its tasks. Nothing in it is needed by the next run."""

    # By host, what it is to get.
    changes: dict[str, list[str]] = field(default_factory=dict)
    size: int = 1
    closed_at: dict[str, float] = field(default_factory=dict)
    drained: list[str] = field(default_factory=list)
    # Those that an earlier run left half done.
    resumed: list[str] = field(default_factory=list)
    # Those that were out of service before the roll, and so go last.
    late: list[str] = field(default_factory=list)
    # Those of them whose Node was sick. They go only if that passes.
    ailing: list[str] = field(default_factory=list)
    proven: list[str] = field(default_factory=list)
    postponed: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def path() -> str:
        return os.path.join(scratch_folder(), "roll.json")

    @classmethod
    def load(cls) -> Journal:
        return cls(**json.loads(Host().peek(cls.path())))

    def save(self) -> None:
        Host().write(self.path(), json.dumps(asdict(self)), 0o600)

    @property
    def left(self) -> list[str]:
        ended = {*self.proven, *self.postponed, *self.failed}
        return [host for host in self.changes if host not in ended]


class Roll:
    def __init__(self, api: Api, plan: Mapping[str, Any], journal: Journal, say: Callable[[str], None]) -> None:
        self.api, self.plan, self.journal, self.say = api, plan, journal, say
        self.names = {host: plan["hosts"][host]["node_name"] for host in journal.changes}
        self.evictable: list[str] = plan["variables"]["gpufleet_evictable_owners"]
        self.look()

    def look(self) -> None:
        self.nodes = {node["metadata"]["name"]: node for node in self.api.items("/api/v1/nodes")}
        self.workloads = Workloads.read(self.api, self.evictable)

    def node(self, host: str) -> Object:
        return self.nodes[self.names[host]]

    def candidate(self, host: str) -> order.Candidate:
        node = self.node(host)
        return order.Candidate(
            host,
            kind=(records.Record.on(node) or records.Record()).kind,
            control_plane=nodes.is_control_plane(node),
            jobs=len(self.workloads.jobs[self.names[host]]),
            closed=host in self.journal.closed_at or progress.stage_of(node) == progress.CHANGING,
            late=host in self.journal.late,
        )

    def triage(self, host: str, survey: Survey) -> None:
        """Before the roll. A node that no upgrade would mend is left as it is."""
        node, entry = self.node(host), self.plan["hosts"][host]
        if progress.stage_of(node) == progress.CHANGING:
            return
        faults = fitness.host_faults(
            node, survey, gpu=entry["gpu"], rdma=entry["rdma"], host_driver=entry["host_driver"]
        )
        node_faults = sickness.of_node(node)
        if faults or node_faults or progress.is_half_done(node) or progress.is_cordoned_by_others(node):
            self.journal.late.append(host)
        if self.plan["variables"]["gpufleet_upgrade_sick"] or sickness.may_be_mended(node, survey, entry):
            return
        if faults:
            self.journal.postponed[host] = _was_sick(faults)
        elif node_faults:
            self.journal.ailing.append(host)

    def postpone(self, host: str, reason: str) -> None:
        """Puts back in service a node that this run has not changed."""
        self.journal.postponed[host] = reason
        is_only_ours = progress.stage_of(self.node(host)) not in (None, progress.FUNCTIONS)
        if is_only_ours and host not in self.journal.resumed:
            progress.reopen(self.api, self.names[host])

    def note_losses(self, alive: Sequence[str]) -> None:
        for host in self.journal.left:
            if host not in alive:
                if host in self.journal.drained:
                    self.journal.failed[host] = "it was lost during its upgrade, and stays cordoned. Bring it back."
                else:
                    self.postpone(host, "it failed before its turn")

    def next_batch(self) -> list[str]:
        """Hosts that are drained. None are left when the roll is over or has stopped."""
        journal, last_word = self.journal, 0.0
        while journal.left and not self._must_stop():
            lease.require_held(self.api)
            kinds = {one.kind for one in map(self.candidate, journal.proven) if not one.control_plane}
            chosen = order.choose(list(map(self.candidate, journal.left)), kinds, journal.size)
            fresh = [one for one in chosen if one.host not in journal.closed_at]
            idle = [one.host for one in chosen if not one.jobs]
            ailing = [one.host for one in fresh if one.host in journal.ailing]
            if ailing:
                self._await_recovery(ailing)
            elif fresh:
                for one in fresh:
                    self._close(one)
                time.sleep(drain.SETTLING_SECONDS)
            elif idle:
                drained = self._drain_all(idle)
                if drained:
                    journal.drained += drained
                    return drained
            elif not self._time_out([one.host for one in chosen]):
                if time.time() - last_word > 60:
                    last_word = time.time()
                    self.say("\n".join(f"{one.host}: waiting for {self._jobs(one.host)}" for one in chosen))
                time.sleep(min(1 + (time.time() - max(journal.closed_at.values())) / 20, 15))
            self.look()
        for host in journal.left:
            self.postpone(host, "the roll has stopped")
        return []

    def _must_stop(self) -> bool:
        """No kubelet may get ahead of an API server."""
        behind = self.plan["changes_kubernetes"] and any(
            self.candidate(one).control_plane for one in self.journal.postponed
        )
        return bool(self.journal.failed or behind)

    def _await_recovery(self, hosts: Sequence[str]) -> None:
        """The time is given once, to all that ail."""

        def faults(host: str) -> list[str]:
            return sickness.of_node(self.api.get(f"/api/v1/nodes/{self.names[host]}"))

        seconds = min(RECOVERY_SECONDS, self.plan["variables"]["gpufleet_settle_timeout"])
        self.say(f"Waiting {seconds} s to see whether {report.listing(hosts)} recovers by itself.")
        wait_until(lambda: not any(map(faults, self.journal.ailing)), seconds, 1)
        for host in self.journal.ailing:
            if found := faults(host):
                self.postpone(host, _was_sick(found))
        self.journal.ailing = []

    def _jobs(self, host: str) -> str:
        return pods.listing(self.workloads.jobs[self.names[host]])

    def _close(self, one: order.Candidate) -> None:
        peers = [
            name for name, node in self.nodes.items() if nodes.is_control_plane(node) and name != self.names[one.host]
        ]
        down = [name for name in peers if one.control_plane and not holds(self.nodes[name], "Ready")]
        if down:
            self.postpone(one.host, f"etcd could lose its quorum while {report.listing(down)} is not Ready")
        else:
            progress.close(self.api, self.names[one.host])
            self.journal.closed_at[one.host] = time.time()

    def _drain_all(self, hosts: Sequence[str]) -> list[str]:
        """Returns those that are empty. A job that tolerates the cordon may have come meanwhile."""
        with ThreadPoolExecutor(32) as pool:
            evicted = [host for host, is_done in zip(hosts, pool.map(self._drain, hosts)) if is_done]
        self.look()
        empty = [host for host in evicted if not self.workloads.jobs[self.names[host]]]
        for host in empty:
            progress.close(self.api, self.names[host], progress.CHANGING)
        return empty

    def _drain(self, host: str) -> bool:
        name = self.names[host]
        seconds = self.plan["variables"]["gpufleet_drain_timeout"]
        self.say(jobs.draining_text(host, self.workloads.others[name]))
        try:
            ready = holds(self.node(host), "Ready")
            drain.evict(self.api, name, self.workloads.others[name], seconds, self.say, await_exit=ready)
        except Refusal as failure:
            self.postpone(host, str(failure).rstrip("."))
            return False
        return True

    def _time_out(self, waiting: Sequence[str]) -> bool:
        """A job that has outlasted the limit on one node's behalf is not waited for again on the next."""
        limit = self.plan["variables"]["gpufleet_job_timeout"]
        since = min(self.journal.closed_at[one] for one in waiting)
        if time.time() - since < limit:
            return False
        stamp = datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        for host in self.journal.left:
            is_old = any(pod["metadata"]["creationTimestamp"] < stamp for pod in self.workloads.jobs[self.names[host]])
            if is_old or self.journal.closed_at.get(host) == since:
                fix = jobs.how_to_evict(self.workloads.jobs[self.names[host]], self.evictable)
                self.postpone(host, f"after {limit} s it still runs {self._jobs(host)}. {fix}")
        return True


def _was_sick(faults: Sequence[str]) -> str:
    return f"it was sick before the roll: {' '.join(faults)} {SICK_FIX}"
