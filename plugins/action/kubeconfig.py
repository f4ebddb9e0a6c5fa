from __future__ import annotations

import os
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.host import Host
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import kubeconfig

ADMIN_CONF = "/etc/kubernetes/admin.conf"


class ActionModule(Action):
    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        copy = kubeconfig.fetched_path(task_vars["inventory_hostname"])
        text = Host().read(copy)
        if text is None:
            admin_conf = self.remote("config_files", {"path": ADMIN_CONF}, task_vars)["texts"].get(ADMIN_CONF)
            if admin_conf is None and self.check_mode:
                return {"changed": True}
            if admin_conf is None:
                raise Refusal(f"The host has no {ADMIN_CONF}. Run `kubeadm init phase kubeconfig admin` on it.")
            text = kubeconfig.for_controller(admin_conf, options["addresses"])
            kubeconfig.save(copy, text)
        if not options["path"]:
            return {"changed": False}
        path = os.path.abspath(options["path"])
        saved = Host().read(path)
        text = kubeconfig.refreshed(saved, text, path)
        if text != saved and not self.check_mode:
            kubeconfig.save(path, text)
        return {"changed": text != saved, "path": path}
