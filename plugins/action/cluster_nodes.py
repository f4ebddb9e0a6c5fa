from typing import Any

from ..module_utils.errors import Refusal
from ..plugin_utils import report, stowage
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import nodes, records, tokens
from ..plugin_utils.cluster.api import LIBRARIES, Api, Object, holds
from ..plugin_utils.data import merge
from ..plugin_utils.devices import changes, rdma_stack
from ..plugin_utils.planning.inventory import survey_of
from ..plugin_utils.upgrading import gates


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan = options["plan"]
        api = Api.planned(plan["kubeconfig"], self.check_mode)
        live = {node["metadata"]["name"]: node for node in api.items("/api/v1/nodes")} if api else {}
        diffs, devices, problems = [], {}, {}
        for host in options["drained"] or task_vars["ansible_play_hosts"]:
            entry = plan["hosts"][host]
            pending = host in options["schedule"]["pending"] and not options["drained"]
            entry["disturb"] |= bool(options["drained"])
            name = entry["node_name"]
            if name not in live and (pending or not self.check_mode):
                continue
            node = live.get(name, {"metadata": {"name": name}})
            wanted = self._wanted(node, entry, plan, task_vars["hostvars"][host], pending)
            diffs += nodes.converge(
                api, live.get(name, {}), wanted, disturb=entry["disturb"], check_mode=self.check_mode
            )
            live[name] = merge(node, nodes.changes(node, wanted, disturb=entry["disturb"]))
            try:
                if wanted.record:
                    devices[host] = changes.wanted(
                        api, live[name], entry, wanted.record, plan["gpu_addon"], check_mode=self.check_mode
                    )
            except Refusal as problem:
                problems[host] = [str(problem)]
        if api and not self.check_mode:
            tokens.delete_leftovers(api)
            if plan["awaits_pod_network"] and not any(holds(node, "Ready") for node in live.values()):
                problems["cluster"] = [
                    "gpufleet_cni is none, so no node is Ready. Install your pod network, and run again."
                ]
        if problems:
            raise Refusal("\n".join(report.by_cause(problems)))
        outcome = changes.apply(api, live, list(devices.values()), plan["gpu_addon"], check_mode=self.check_mode)
        diffs += outcome.diffs
        if api and plan["extends_pools"] and (stored := rdma_stack.stored_options(api)):
            diffs += rdma_stack.converge(api, outcome.nodes, stored, disturb=False, check_mode=self.check_mode)["diff"]
        return {
            "changed": bool(diffs),
            "diff": diffs,
            "planned": [_brief(node) for node in outcome.nodes if self.check_mode],
            "has_legacy_gpus": any(
                node["metadata"].get("labels", {}).get(nodes.LEGACY_LABEL) for node in outcome.nodes
            ),
            "config_maps": outcome.config_maps,
            "gated": any(map(gates.holds_gpu_stack, outcome.nodes)),
            "uses_sriov": outcome.uses_sriov,
            "pending": {host: change.pending for host, change in devices.items() if change.pending},
        }

    def _wanted(self, node: Object, entry: Object, plan: Object, variables: Object, pending: bool) -> nodes.WantedNode:
        record = changes.record_of(node, entry, survey_of(variables))
        labels = {**entry["labels"], **(nodes.LEGACY_LABELS if record.has_legacy_gpus and plan["gpus_by_cdi"] else {})}
        if pending and nodes.RDMA_LABEL not in node["metadata"]["labels"]:
            # The label would bring the operator's pods, and perhaps its driver, onto a node that is not ready.
            labels.pop(nodes.RDMA_LABEL, None)
        return nodes.WantedNode(entry["node_name"], labels, entry["taints"], None if pending else record)


def _brief(node: Object) -> Object:
    """Results are shown at -v, and other programs' annotations may be anything."""
    ours = {
        section: {key: value for key, value in node["metadata"].get(section, {}).items() if key.startswith("gpufleet.")}
        for section in ("labels", "annotations")
    }
    if records.FABRIC in ours["annotations"]:
        ours["annotations"][records.FABRIC] = stowage.stow(ours["annotations"][records.FABRIC])
    return {"metadata": {"name": node["metadata"]["name"], **ours}}
