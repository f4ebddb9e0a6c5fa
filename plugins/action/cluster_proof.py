from __future__ import annotations

from typing import Any

from ..module_utils import health
from ..module_utils.errors import Refusal
from ..plugin_utils import report
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import proof, rdma_pools, summary
from ..plugin_utils.cluster.api import LIBRARIES, Api
from ..plugin_utils.planning.inventory import survey_of


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan, schedule = options["plan"], options["schedule"]
        api = Api.planned(plan["kubeconfig"], self.check_mode)
        subjects = [self._subject(host, plan, schedule, task_vars) for host in task_vars["ansible_play_hosts"]]
        shared: list[str] = []
        if api:
            shared = self._prove(api, subjects, plan["variables"], options["cluster_changed"])
        nodes = api.items("/api/v1/nodes") if api else []
        planned = [entry["node_name"] for entry in plan["hosts"].values() if "kubeadm" in entry["roles"]]
        self._display.display(summary.table(subjects, nodes, planned))
        faults = {"cluster": shared, **{subject.host: subject.faults for subject in subjects}}
        pending = {host: entry["pending"] + schedule["pending"].get(host, []) for host, entry in plan["hosts"].items()}
        pending["cluster"] = options["pending_addons"]
        lines = report.by_cause(faults) + summary.pending(
            pending, plan["hosts"], task_vars["ansible_inventory_sources"]
        )
        if lines:
            raise Refusal("\n".join(lines))
        return {
            "changed": any(subject.attempts for subject in subjects),
            "outcomes": {subject.host: summary.outcome(subject) for subject in subjects},
        }

    def _subject(
        self, host: str, plan: dict[str, Any], schedule: dict[str, Any], task_vars: dict[str, Any]
    ) -> proof.Subject:
        entry = plan["hosts"][host]
        return proof.Subject(
            host=host,
            node=entry["node_name"],
            survey=survey_of(task_vars["hostvars"][host]),
            gpu=entry["gpu"],
            rdma=entry["rdma"],
            changed=host in schedule["changing"] or not entry["joined"],
            pending=host in schedule["pending"],
        )

    def _prove(
        self, api: Api, subjects: list[proof.Subject], variables: dict[str, Any], cluster_changed: bool
    ) -> list[str]:
        if self.check_mode:
            # What this run would have changed is not there to be checked.
            subjects = [subject for subject in subjects if not subject.changed and not cluster_changed]
        nodes = {node["metadata"]["name"]: node for node in api.items("/api/v1/nodes")}
        pools = rdma_pools.pools_of(api.get(rdma_pools.POLICY_PATH))
        for subject in subjects:
            proof.expect(subject, nodes.get(subject.node, {}), pools)
            if subject.gpu and not subject.pending and not variables["gpu_operator_owns_driver"]:
                subject.faults += health.gpu_faults(subject.survey)
        images = proof.Images(*(variables[f"gpufleet_proof_{kind}image"] for kind in ("", "legacy_", "plain_")))
        prover = proof.Prover(api, images, check_mode=self.check_mode, progress=self._display.display)
        return prover.run(subjects, variables["gpufleet_proof_timeout"]) if subjects else []
