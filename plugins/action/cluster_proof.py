from __future__ import annotations

from typing import Any

from ..module_utils import health
from ..module_utils.errors import Refusal
from ..module_utils.host import Host
from ..plugin_utils import report
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import admission, proof, summary
from ..plugin_utils.cluster.api import LIBRARIES, Api, Object, scratch_folder
from ..plugin_utils.cluster.nodes import LEGACY_LABEL
from ..plugin_utils.devices import example
from ..plugin_utils.devices.plugin_config import GPU
from ..plugin_utils.devices.rdma_stack import LivePools
from ..plugin_utils.planning.inventory import survey_of


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan, schedule = options["plan"], options["schedule"]
        for host, changes in options["pending_devices"].items():
            schedule["pending"].setdefault(host, []).extend(changes)
        api = Api.planned(plan["kubeconfig"], self.check_mode)
        subjects = [self._subject(host, plan, schedule, task_vars) for host in task_vars["ansible_play_hosts"]]
        shared: list[str] = []
        if api:
            shared = self._prove(api, subjects, plan, options["cluster_changed"])
        nodes = api.items("/api/v1/nodes") if api else []
        opened = self._open(api, subjects, nodes) if api and not self.check_mode else False
        written = self._write_example(api, nodes, plan) if api and not self.check_mode else False
        planned = [entry["node_name"] for entry in plan["hosts"].values() if entry["is_node"]]
        self._display.display(summary.table(subjects, nodes, planned))
        faults = {"cluster": shared, **{subject.host: subject.faults for subject in subjects}}
        pending = {host: entry["pending"] + schedule["pending"].get(host, []) for host, entry in plan["hosts"].items()}
        pending["cluster"] = options["pending_addons"]
        lines = report.by_cause(faults) + summary.pending(
            pending, plan["hosts"], task_vars["ansible_inventory_sources"], "add_gpu_node" if plan["adding"] else "site"
        )
        if lines:
            raise Refusal("\n".join(lines))
        return {
            "changed": opened or written or any(subject.attempts for subject in subjects),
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
            pods += [(node, pod)] if pod else []
        path, text = example.path_beside(plan["kubeconfig"]), example.text(pods)
        before = Host().peek(path)
        if not pods or before == text.strip() or (before and not before.startswith(example.HEADER)):
            return False
        Host().write(path, text)
        self.progress(f"An example workload for this cluster is in {path}")
        return True

    def _open(self, api: Api, subjects: list[proof.Subject], nodes: list[Object]) -> bool:
        held = {node["metadata"]["name"] for node in nodes if admission.is_held(node)}
        for subject in (subject for subject in subjects if subject.node in held):
            if subject.is_proven:
                admission.advance(api, subject.node, admission.OPEN)
            else:
                subject.faults.append("it stays cordoned until a run has proven it.")
        return any(subject.node in held for subject in subjects)

    def _subject(
        self, host: str, plan: dict[str, Any], schedule: dict[str, Any], task_vars: dict[str, Any]
    ) -> proof.Subject:
        entry, survey = plan["hosts"][host], survey_of(task_vars["hostvars"][host])
        runtime_class = "nvidia" if survey.has_legacy_driver and plan["gpus_by_cdi"] else plan["runtime_class"]
        return proof.Subject(
            host=host,
            node=entry["node_name"],
            survey=survey,
            gpu=entry["gpu"],
            rdma=entry["rdma"],
            changed=host in schedule["changing"] or not entry["joined"],
            pending=host in schedule["pending"],
            runtime_class=runtime_class if entry["gpu"] else None,
            gpu_offers=entry["gpus"]["offers"] if entry["gpus"]["exact"] else {GPU: len(survey.gpus)},
            exact=entry["gpus"]["exact"],
        )

    def _prove(self, api: Api, subjects: list[proof.Subject], plan: dict[str, Any], cluster_changed: bool) -> list[str]:
        if self.check_mode:
            # What this run would have changed is not there to be checked.
            subjects = [subject for subject in subjects if not subject.changed and not cluster_changed]
        nodes = {node["metadata"]["name"]: node for node in api.items("/api/v1/nodes")}
        variables, pools = plan["variables"], LivePools(api) if any(one.rdma for one in subjects) else None
        for subject in subjects:
            node = nodes.get(subject.node, {})
            proof.expect(subject, node, pools.on(node) if pools else [])
            if subject.gpu and not subject.pending and plan["hosts"][subject.host]["host_driver"]:
                subject.faults += health.gpu_faults(subject.survey)
        images = proof.Images(*(variables[f"gpufleet_proof_{kind}image"] for kind in ("", "legacy_", "plain_")))
        prover = proof.Prover(api, images, check_mode=self.check_mode, progress=self._display.display)
        return prover.run(subjects, variables["gpufleet_proof_timeout"], plan["plugin_namespaces"]) if subjects else []
