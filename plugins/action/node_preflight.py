from typing import Any

from ..module_utils import configs
from ..module_utils.errors import Refusal
from ..module_utils.module import build
from ..plugin_utils.action import Action
from ..plugin_utils.editing import containerd, docker, toolkit
from ..plugin_utils.planning import layer_request
from ..plugin_utils.planning.layer_request import TOOLKIT


class ActionModule(Action):
    libraries = ("tomlkit",)

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan = options["plan"]
        request = layer_request.of(task_vars, options["plan"])
        layers, paths = request["layers"], request["configs"]
        arguments = {
            "disturb": plan["disturb"] or options["drained"],
            "endpoints": plan["endpoints"],
            "management_addresses": plan["management_addresses"],
        }
        found = self.remote("layers_info", {**request, **arguments}, task_vars)
        for role in paths:
            if role not in found["configs"]:
                continue
            try:
                edited, reloads = self._edit(role, paths[role], found["configs"][role], layers[role])
            except Refusal as refusal:
                found["problems"].append(str(refusal))
                continue
            for name in edited:
                disturbs = configs.disturbs(name, role, reload_suffices=reloads)
                step = f"edit {name}" + (f" and restart {role}" if disturbs and role != TOOLKIT else "")
                found["pending" if disturbs and not found["may_restart"] else "steps"].append(step)
        keys = ("problems", "cautions", "steps", "pending", "held_back_because", "reboot", "versions")
        return {"changed": False, "dry_run": {key: found[key] for key in keys}}

    def _edit(self, role: str, path: str, found: dict[str, Any], options: dict[str, Any]) -> tuple[list[str], bool]:
        """The files that would change, and whether a reload is enough."""
        texts = found["texts"]
        if role == "docker":
            text, reloads = docker.edit(path, texts.get(path, ""), options, found["flags"])
            return ([path] if text != texts.get(path, "") else []), reloads
        if role == TOOLKIT:
            return list(toolkit.edit(path, texts, found["version"], options)), False
        wanted = build(containerd.Wanted, {**options, "our_passwords": found["our_passwords"]})
        arguments = path, texts, found["version"], wanted
        return list(containerd.edit(*arguments, found["certificates"])), containerd.is_in_force(*arguments)
