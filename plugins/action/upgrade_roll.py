from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..module_utils import versions
from ..module_utils.errors import Refusal
from ..module_utils.host import Host
from ..plugin_utils import report
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import kubeconfig, proof, records
from ..plugin_utils.cluster.api import LIBRARIES, LONG_PATIENCE, Api, Object
from ..plugin_utils.cluster.subjects import Subject
from ..plugin_utils.data import plain
from ..plugin_utils.upgrading import gates, progress
from ..plugin_utils.upgrading.roll import Journal, Roll

REPORTED = {"kubeadm": "kubeletVersion", "containerd": "containerRuntimeVersion", "docker": "containerRuntimeVersion"}


class ActionModule(Action):
    """The play notes on each host of a batch its dry run, and as `_gpufleet_failure` what failed there."""

    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        self.options = options
        self.hostvars = task_vars["hostvars"]
        self.journal = Journal.load()
        self.roll = Roll(
            Api(options["plan"]["kubeconfig"], patience=LONG_PATIENCE), options["plan"], self.journal, self.progress
        )
        self.alive = task_vars["ansible_play_hosts"]
        try:
            result: Object = getattr(self, f"_{options['stage']}")(
                [one for one in options["hosts"] if one in self.alive]
            )
        finally:
            self.journal.save()
        return {"changed": bool(result.get("hosts")), **result}

    def _gate(self, _hosts: list[str]) -> Object:
        for node in self.roll.nodes.values():
            if due := gates.concerning(node, self.options["plan"]["gates"]):
                gates.close(self.roll.api, node, due)
        return {"changed": True}

    def _drain(self, _hosts: list[str]) -> Object:
        self.roll.note_losses(self.alive)
        batch = self.roll.next_batch()
        return {
            "hosts": batch,
            "checkpoints": {host: records.read(self.roll.node(host), records.UPGRADE)["since"] for host in batch},
            "staying": self.journal.left,
        }

    def _dry_run(self, host: str) -> Object:
        return dict(plain(self.hostvars[host]["_gpufleet_drained"].get("dry_run", {}), host))

    def _failure(self, host: str) -> str:
        return str(self.hostvars[host].get("_gpufleet_failure", ""))

    def _hand_over(self, hosts: list[str]) -> Object:
        """Returns the hosts whose layers are in, and that have their operators' new pods."""
        for host in hosts:
            run = self._dry_run(host)
            if not run or run["problems"]:
                self.roll.postpone(host, "the roll has stopped")
                self.journal.failed[host] = " ".join(
                    ["it was left as it was.", *run.get("problems", [self._failure(host)])]
                )
            elif run["pending"]:
                self.roll.postpone(host, run["held_back_because"])
        changed = [host for host in hosts if host in self.journal.left]

        def fault(host: str) -> str:
            seconds = self.options["plan"]["variables"]["gpufleet_reboot_timeout"]
            try:
                if not self._failure(host):
                    gates.hand_over(self.roll.api, self.roll.names[host], seconds, self.progress)
            except Refusal as failure:
                return str(failure)
            return self._failure(host)

        with ThreadPoolExecutor(32) as pool:
            self.journal.failed.update({host: found for host, found in zip(changed, pool.map(fault, changed)) if found})
        return {"hosts": [host for host in changed if host not in self.journal.failed], "touched": changed}

    def _faults(self, hosts: list[str], *, at_new_versions: bool) -> dict[str, str]:
        plan = self.options["plan"]
        found = [Subject.of(host, plan, self.hostvars[host], changed=True, pending=False) for host in hosts]
        if at_new_versions:
            for one in found:
                wanted = self._dry_run(one.host)["versions"]
                installed = one.survey.versions
                one.reports = {REPORTED[role]: version for role, version in wanted.items() if role in REPORTED}
                stale = [
                    role for role in wanted if not versions.matches(installed.get(role, wanted[role]), wanted[role])
                ]
                one.faults += [f"it has {role} {installed[role]} instead of {wanted[role]}." for role in stale]
        proof.prove(self.roll.api, found, plan, self.progress, check_mode=False, nodes_only=True)
        return {one.host: " ".join(one.faults) for one in found if one.faults}

    def _prove(self, hosts: list[str]) -> Object:
        """Returns the hosts that must go back."""
        sound = [host for host in hosts if host not in self.journal.failed]
        self.journal.failed.update(self._faults(sound, at_new_versions=True))
        for host in hosts:
            # A control plane's own kubeconfig may have been renewed.
            Host().remove(kubeconfig.fetched_path(host))
            if host in self.journal.failed:
                progress.close(self.roll.api, self.roll.names[host], progress.FAILED, self.journal.failed[host])
                self.progress(f"{host}: {self.journal.failed[host]}")
            else:
                progress.reopen(self.roll.api, self.roll.names[host])
                self.journal.proven.append(host)
                self.progress(
                    f"{host} is upgraded and proven: {len(self.journal.proven)} of {len(self.journal.changes)}."
                )
        return {"changed": bool(hosts), "hosts": [host for host in hosts if host in self.journal.failed]}

    def _prove_restored(self, hosts: list[str]) -> Object:
        faults = {host: self._failure(host) for host in hosts if self._failure(host)}
        faults.update(self._faults([host for host in hosts if host not in faults], at_new_versions=False))
        for host in hosts:
            if host in faults:
                self.journal.failed[host] += f"\nIt stays cordoned, since going back did not mend it: {faults[host]}"
                progress.close(self.roll.api, self.roll.names[host], progress.FAILED, self.journal.failed[host])
            else:
                self.journal.failed[host] += "\nIt is back in service on its previous versions."
                progress.reopen(self.roll.api, self.roll.names[host])
        return {"hosts": hosts}

    def _end(self, _hosts: list[str]) -> Object:
        """The schedule, with what is still pending."""
        journal, schedule = self.journal, self.options["schedule"]
        if not self.check_mode:
            self.roll.note_losses([])
        pending = {host: steps for host, steps in schedule["pending"].items() if host not in journal.changes}
        for host in journal.changes:
            if host in journal.postponed or host in journal.failed:
                pending[host] = [f"its upgrade, because {journal.postponed.get(host, 'it failed')}"]
        changing = [host for host in schedule["changing"] if host not in journal.proven] + journal.left
        failures = report.by_cause({host: [reason] for host, reason in journal.failed.items()})
        return {
            **schedule,
            "changed": False,
            "pending": pending,
            "changing": changing,
            "proven": journal.proven,
            "failures": failures,
        }
