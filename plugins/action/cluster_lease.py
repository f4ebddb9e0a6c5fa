from typing import Any

from ..plugin_utils.action import Action
from ..plugin_utils.cluster import lease
from ..plugin_utils.cluster.api import LIBRARIES, Api


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if not self.check_mode:
            lease.take(Api(options["kubeconfig"]), [], self.progress)
        return {"changed": False}
