from __future__ import annotations

from typing import Any

from ..plugin_utils.action import Action, done
from ..plugin_utils.cluster import admission
from ..plugin_utils.cluster.api import LIBRARIES, Api


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan = options["plan"]
        hosts = admission.due(plan, options["schedule"], task_vars["ansible_play_hosts"])
        return done(admission.hold(Api(plan["kubeconfig"]), plan, hosts, check_mode=self.check_mode))
