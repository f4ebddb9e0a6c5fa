from __future__ import annotations

import os
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.module import build
from ..plugin_utils.action import Action
from ..plugin_utils.editing import containerd, toolkit
from ..plugin_utils.planning import settings

TOOLKIT = "nvidia_container_toolkit"


class ActionModule(Action):
    libraries = ("tomlkit",)

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan = options["plan"]
        chosen = settings.read(task_vars["hostvars"][task_vars["inventory_hostname"]])
        chosen.derived.update(plan["variables"])
        layers = {role: chosen.of_role(role) for role in plan["roles"]}
        if "ofed" in layers:
            layers["ofed"]["tarball_staged"] = os.path.isfile(layers["ofed"]["tarball"] or "")
        configs = {role: layers[role]["config_path"] for role in layers if role in ("containerd", TOOLKIT)}
        if TOOLKIT in layers and layers[TOOLKIT]["source"] == "operator":
            del configs[TOOLKIT]
        arguments = {
            "layers": layers,
            "configs": configs,
            "disturb": plan["disturb"],
            "proxy": chosen["gpufleet_proxy"],
            "epel_repository": chosen["gpufleet_epel_repository"],
            "no_proxy": chosen["gpufleet_no_proxy"],
        }
        found = self.remote("layers_info", arguments, task_vars)
        for role, path in configs.items():
            try:
                edited = self._edit(role, path, found["configs"].get(role), layers[role])
            except Refusal as refusal:
                found["problems"].append(str(refusal))
                continue
            for name in edited:
                disturbs = not name.endswith("/hosts.toml")
                step = f"edit {name}" + " and restart containerd" * (disturbs and role == "containerd")
                found["pending" if disturbs and not found["may_restart"] else "steps"].append(step)
        keys = ("problems", "cautions", "steps", "pending", "held_back_because", "reboot", "versions")
        return {"changed": False, "dry_run": {key: found[key] for key in keys}}

    def _edit(self, role: str, path: str, found: dict[str, Any] | None, options: dict[str, Any]) -> dict[str, str]:
        if not found:
            return {}
        if role == TOOLKIT:
            return toolkit.edit(path, found["texts"], found["version"], options)
        return containerd.edit(path, found["texts"], found["version"], build(containerd.Wanted, options))
