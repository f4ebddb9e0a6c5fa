from __future__ import annotations

from typing import Any

from ..plugin_utils.action import Action
from ..plugin_utils.cluster import nodes, records, tokens
from ..plugin_utils.cluster.api import LIBRARIES, Api
from ..plugin_utils.planning.inventory import survey_of


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        api = Api.planned(options["plan"]["kubeconfig"], self.check_mode)
        live = {node["metadata"]["name"]: node for node in api.items("/api/v1/nodes")} if api else {}
        diffs, planned = [], {}
        for host in task_vars["ansible_play_hosts"]:
            plan, pending = options["plan"]["hosts"][host], host in options["schedule"]["pending"]
            node = live.get(plan["node_name"], {})
            if not node and (pending or not self.check_mode):
                continue
            survey = survey_of(task_vars["hostvars"][host])
            record = records.updated(records.Record.on(node), survey, gpu=plan["gpu"], rdma=plan["rdma"])
            wanted = nodes.WantedNode(plan["node_name"], plan["labels"], plan["taints"], None if pending else record)
            diffs += nodes.converge(api, node, wanted, disturb=plan["disturb"], check_mode=self.check_mode)
            if self.check_mode and wanted.record:
                planned[wanted.name] = wanted.record.encoded()
        if api and not self.check_mode:
            tokens.delete_leftovers(api)
        return {"changed": bool(diffs), "diff": diffs, "planned": planned}
