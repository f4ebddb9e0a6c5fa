from typing import Any

from ..module_utils.errors import Refusal
from ..plugin_utils.action import Action
from ..plugin_utils.cluster.api import LIBRARIES, Api
from ..plugin_utils.data import dig
from ..plugin_utils.editing import rke
from ..plugin_utils.planning import inventory
from ..plugin_utils.rke import additions
from ..plugin_utils.rke.session import Session


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        members = inventory.load(task_vars, adding=True)
        api = Api(options["access"]["kubeconfig"])
        session = Session(self, members[0].settings, task_vars)
        work = additions.of(session, members, api.items("/api/v1/nodes"))
        review: dict[str, Any] = {"public_keys": {}, "docker": [], "signs_with_sha1": False}
        try:
            if work.joining:
                rke.add(session.files["config"], work.untyped, session.path)
                review = session.review(api, work.ours, work.newcomers, skip={one["address"] for one in work.newcomers})
        except Refusal as refusal:
            work.problems["rke"] = [str(refusal)]
        hosts = {
            host: {
                "node_name": rke.name_of(entry),
                "user": entry["user"],
                "public_keys": review["public_keys"].get(entry["address"], []),
                "taints": [{"key": "", "effect": "", **taint} for taint in entry.get("taints") or []],
            }
            for host, entry in work.entries.items()
        }
        allow_swap = not dig(session.applied, "services.kubelet.failSwapOn")
        return {
            "changed": False,
            "hosts": hosts,
            "docker": review["docker"],
            "signs_with_sha1": review["signs_with_sha1"],
            "allow_swap": allow_swap,
            "problems": work.problems,
        }
