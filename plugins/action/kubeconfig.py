from __future__ import annotations

import os
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.host import Host
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import kubeconfig

ADMIN_CONF = "/etc/kubernetes/admin.conf"
MARK = "gpufleet-kubeconfig"


class ActionModule(Action):
    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        copy = kubeconfig.fetched_path(task_vars["inventory_hostname"])
        text = Host().read(copy)
        if text is None:
            # A module would cost ten times as much. The mark sets off what a login script may print.
            with self.quiet_connection():
                answer = self._low_level_execute_command(f"echo {MARK} && cat {ADMIN_CONF}")
            if answer["rc"] and self.check_mode:
                return {"changed": True}
            if answer["rc"]:
                raise Refusal(f"Cannot read {ADMIN_CONF}. Use become, or run `kubeadm init phase kubeconfig admin`.")
            text = kubeconfig.for_controller(answer["stdout"].partition(MARK)[2], options["addresses"])
            kubeconfig.save(copy, text)
        if not options["path"]:
            return {"changed": False}
        path = os.path.abspath(options["path"])
        saved = Host().read(path)
        text = kubeconfig.refreshed(saved, text, path)
        if text != saved and not self.check_mode:
            kubeconfig.save(path, text)
        return {"changed": text != saved, "path": path}
