from typing import Any

from ..module_utils.module import build
from ..plugin_utils import stowage
from ..plugin_utils.action import Action
from ..plugin_utils.cluster.api import LIBRARIES, Api
from ..plugin_utils.devices import rdma_stack
from ..plugin_utils.devices.nic_policies import Options


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        api = Api.planned(options["kubeconfig"], self.check_mode)
        for node in options["planned"]:
            annotations = node["metadata"]["annotations"]
            annotations.update({key: stowage.fetch(text) for key, text in annotations.items()})
        nodes = options["planned"] or (api.items("/api/v1/nodes") if api else [])
        wanted = build(Options, options)
        return self.warn_pending(
            rdma_stack.converge(api, nodes, wanted, disturb=options["disturb"], check_mode=self.check_mode)
        )
