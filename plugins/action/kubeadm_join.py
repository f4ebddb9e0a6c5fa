from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.host import wait_until
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import tokens
from ..plugin_utils.cluster.api import LIBRARIES, Api

REGISTRATION_SECONDS = 180


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        api = Api.planned(options.pop("kubeconfig"), self.check_mode)
        if not api:
            return {"changed": True, "diff": [{"prepared": f"join the cluster as {options['node_name']}\n"}]}
        with nullcontext(None) if self.check_mode else tokens.join_token(api) as token:
            result = self.remote("kubeadm_worker", {**options, **tokens.discovery(api), "token": token}, task_vars)
        # kubeadm returns before the kubelet has registered.
        node = f"/api/v1/nodes/{options['node_name']}"
        if not self.check_mode and not wait_until(lambda: api.get(node), REGISTRATION_SECONDS, 0.1):
            raise Refusal("The host joined, but its Node did not appear. See `journalctl -u kubelet` on it.")
        return result
