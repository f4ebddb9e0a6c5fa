from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import rdma_pools, resources
from ..plugin_utils.cluster.api import LIBRARIES, Api
from ..plugin_utils.cluster.records import HARDWARE, Record


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        api = Api.planned(options["kubeconfig"], self.check_mode)
        nodes = api.items("/api/v1/nodes") if api else []
        nodes += [
            {"metadata": {"name": name, "annotations": {HARDWARE: text}}} for name, text in options["planned"].items()
        ]
        recorded = {node["metadata"]["name"]: record for node in nodes if (record := Record.on(node))}
        policy = rdma_pools.policy(recorded, options, options["operator_version"])
        unnamed = sorted(
            name
            for name, record in recorded.items()
            if self.check_mode and any(hca.role == "compute" and not hca.netdev for hca in record.hcas)
        )
        if not rdma_pools.pools_of(policy) and not unnamed:
            raise Refusal(
                "No Node has a record of a compute HCA. Run site, or give selectors in network_operator_policy."
            )
        live = api.get(rdma_pools.POLICY_PATH).get("spec") if api else None
        drivers = [(spec or {}).get("ofedDriver", {}).get("version") for spec in (live, policy["spec"])]
        if live and drivers[0] != drivers[1] and not options["disturb"]:
            return self.warn_pending({"changed": False, "pending": ["change the Network Operator's RDMA driver"]})
        diffs = resources.apply(api, [policy], check_mode=self.check_mode)
        if unnamed:
            diffs.append({"prepared": f"The RDMA interfaces of {', '.join(unnamed)}: known after install\n"})
        return {"changed": bool(diffs), "diff": diffs}
