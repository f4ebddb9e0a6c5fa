from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.host import Host
from ..plugin_utils import report
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import proof, reopening, summary
from ..plugin_utils.cluster.api import LIBRARIES, Api, Object, scratch_folder
from ..plugin_utils.cluster.nodes import LEGACY_LABEL
from ..plugin_utils.cluster.subjects import PASSED, UNCHANGED, Subject
from ..plugin_utils.devices import example
from ..plugin_utils.devices.rdma_stack import LivePools


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan, schedule = options["plan"], options["schedule"]
        for host, changes in options["pending_devices"].items():
            schedule["pending"].setdefault(host, []).extend(changes)
        api = Api.planned(plan["kubeconfig"], self.check_mode)
        upgraded = options["upgraded"]
        subjects = [
            Subject.of(
                host,
                plan,
                task_vars["hostvars"][host],
                changed=host in schedule["changing"],
                pending=host in schedule["pending"],
            )
            for host in task_vars["ansible_play_hosts"]
        ]
        # In check mode, what this run would have changed is not there to be checked.
        due = [one for one in subjects if not (self.check_mode and (one.changed or options["cluster_changed"]))]
        verdict = proof.Verdict()
        if api:
            verdict = proof.prove(
                api, due, plan, self.progress, check_mode=self.check_mode, addons_changed=options["addons_changed"]
            )
        for subject in (one for one in subjects if one.host in upgraded and one.outcome == UNCHANGED):
            subject.outcome = PASSED
        nodes = verdict.nodes
        opened = self._reopen(api, subjects, nodes) if api else []
        if api and opened:
            nodes = api.items("/api/v1/nodes")
        written = self._write_example(api, nodes, plan) if api and not self.check_mode else False
        planned = [entry["node_name"] for entry in plan["hosts"].values() if entry["is_node"]]
        unreached = [name for host, name in plan["unsurveyed"].items() if host in task_vars["ansible_play_hosts_all"]]
        self.progress(summary.table(subjects, nodes, planned, unreached))
        faults = {"cluster": verdict.faults, **{subject.host: subject.faults for subject in subjects}}
        pending = {**schedule["pending"], "cluster": plan["pending_addons"] + options["pending_addons"]}
        lines = options["failures"] + report.by_cause(faults)
        lines += summary.pending(pending, plan, task_vars["ansible_inventory_sources"])
        if lines:
            raise Refusal("\n".join(lines))
        return {
            "changed": bool(opened) or written or any(subject.attempts for subject in subjects),
            "outcomes": {subject.host: summary.outcome(subject) for subject in subjects},
        }

    def _write_example(self, api: Api, nodes: list[Object], plan: dict[str, Any]) -> bool:
        if plan["kubeconfig"].startswith(scratch_folder()) or (plan["adding"] and not plan["is_ours"]):
            return False
        pools, variables, pods = LivePools(api), plan["variables"], []
        for node in nodes:
            legacy = LEGACY_LABEL in node["metadata"].get("labels", {})
            image = variables[f"gpufleet_proof_{'legacy_' * legacy}image"]
            pod = example.pod(node, pools.on(node), image, "nvidia" if legacy else plan["runtime_class"])
            if pod:
                pods.append((node, pod))
        path, text = example.path_beside(plan["kubeconfig"]), example.text(pods)
        before = Host().peek(path)
        if not pods or before == text.strip() or (before and not before.startswith(example.HEADER)):
            return False
        Host().write(path, text)
        self.progress(f"An example workload for this cluster is in {path}")
        return True

    def _reopen(self, api: Api, subjects: list[Subject], nodes: list[Object]) -> list[str]:
        outcome = reopening.settle(api, subjects, nodes, check_mode=self.check_mode)
        if outcome.opened:
            self.progress(
                f"{'Would lift' if self.check_mode else 'Lifted'} our cordon of {report.listing(outcome.opened)}."
            )
        for line in report.by_cause(outcome.others):
            self.warn(line)
        return outcome.opened
