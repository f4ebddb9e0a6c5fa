from __future__ import annotations

from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import Any

from ..plugin_utils.action import Action
from ..plugin_utils.cluster import identity, nodes, tokens
from ..plugin_utils.cluster.api import LIBRARIES, Api


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        api = Api.planned(options.pop("kubeconfig"), self.check_mode)
        if not api:
            return {"changed": True, "diff": [{"prepared": f"join the cluster as {options['node_name']}\n"}]}
        with nullcontext(None) if self.check_mode else tokens.join_token(api, "kubeadm") as token:
            invitation = asdict(replace(identity.invitation(api), token=token))
            result = self.remote("kubeadm_worker", {**options, **invitation}, task_vars)
        if not self.check_mode:
            nodes.await_kubelet(api, options["node_name"], "`journalctl -u kubelet`")
        return result
