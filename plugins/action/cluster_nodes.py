from __future__ import annotations

from typing import Any

from ..plugin_utils.action import Action
from ..plugin_utils.cluster import nodes, rdma_pools, records, tokens
from ..plugin_utils.cluster.api import LIBRARIES, Api, Object
from ..plugin_utils.cluster.rdma_pools import RDMA_LABEL
from ..plugin_utils.planning.inventory import survey_of


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        api = Api.planned(options["plan"]["kubeconfig"], self.check_mode)
        live = {node["metadata"]["name"]: node for node in api.items("/api/v1/nodes")} if api else {}
        diffs, recorded, legacy = [], {}, False
        for host in task_vars["ansible_play_hosts"]:
            plan, pending = options["plan"]["hosts"][host], host in options["schedule"]["pending"]
            node = live.get(plan["node_name"], {})
            if not node and (pending or not self.check_mode):
                continue
            survey = survey_of(task_vars["hostvars"][host])
            record = records.updated(records.Record.on(node), survey, gpu=plan["gpu"], rdma=plan["rdma"])
            is_legacy = record.has_legacy_gpus and options["plan"]["gpus_by_cdi"]
            labels, legacy = {**plan["labels"], **(nodes.LEGACY_LABELS if is_legacy else {})}, legacy or is_legacy
            if pending and RDMA_LABEL not in node["metadata"]["labels"]:
                # The label would bring the operator's pods, and perhaps its driver, onto a node that is not ready.
                labels.pop(RDMA_LABEL, None)
            wanted = nodes.WantedNode(plan["node_name"], labels, plan["taints"], None if pending else record)
            diffs += nodes.converge(api, node, wanted, disturb=plan["disturb"], check_mode=self.check_mode)
            if wanted.record:
                recorded[wanted.name] = wanted.record
        if api and options["plan"]["extends_pools"]:
            diffs += self._extend_pools(api, live, recorded)
        if api and not self.check_mode:
            tokens.delete_leftovers(api)
        planned = {name: record.encoded() for name, record in recorded.items() if self.check_mode}
        return {"changed": bool(diffs), "diff": diffs, "planned": planned, "has_legacy_gpus": legacy}

    def _extend_pools(self, api: Api, live: dict[str, Object], new: dict[str, records.Record]) -> list[Any]:
        old = {name: record for name, node in live.items() if name not in new and (record := records.Record.on(node))}
        patch = rdma_pools.extended(api.get(rdma_pools.POLICY_PATH), old, new)
        if patch and not self.check_mode:
            api.patch(rdma_pools.POLICY_PATH, patch)
        return [{"prepared": "add the new interfaces to the RDMA pools\n"}] if patch else []
