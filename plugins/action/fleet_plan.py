from __future__ import annotations

import os
from dataclasses import asdict
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.host import Host
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import addons, helm, kubeconfig, state
from ..plugin_utils.cluster.api import LIBRARIES, Api, ApiError, scratch_folder
from ..plugin_utils.data import dig
from ..plugin_utils.planning import inventory, resolve
from ..plugin_utils.planning.fleet import INVENTORY, Fleet


class ActionModule(Action):
    libraries = (*LIBRARIES, "tomlkit")

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        access, rke = options["access"], options["rke"] if "hosts" in options["rke"] else None
        adding = bool(access.get("adding"))
        members = inventory.load(task_vars, adding=adding)
        for member in members:
            member.known_as = dig(rke, ["hosts", member.name, "node_name"]) or dig(access, ["nodes", member.name])
        api: Api | None
        cluster: state.ClusterState | None
        if adding:
            path, api = access["kubeconfig"], Api(access["kubeconfig"])
            cluster = state.read(api, upgrading=options["upgrading"])
        else:
            path = self._kubeconfig_path(Fleet(members, None), task_vars)
            api, cluster = self._connect(Fleet(members, None), path, options["upgrading"])
        fleet = Fleet(members, cluster, adding)
        plan = resolve.resolve(fleet, task_vars["ansible_forks"], rke)
        addon_versions = {}
        run = helm.Run(True, True, fleet.settings["gpufleet_helm_downloads"], plan.kubernetes_version)
        for addon in plan.addons:
            try:
                release = addons.release(addon, fleet.settings.of_role(addon))
                addon_versions[addon] = helm.converge(api, release, run)["version"].lstrip("v")
            except Refusal as refusal:
                advice = f"Check {addon}_version, {addon}_repository and {addon}_values."
                plan.refuse(INVENTORY, f"{refusal} {advice}")
        if self.check_mode:
            path = api.kubeconfig if api else os.path.join(scratch_folder(), "not-made-yet")
        return {"changed": False, **asdict(plan), "kubeconfig": path, "addon_versions": addon_versions}

    def _kubeconfig_path(self, fleet: Fleet, task_vars: dict[str, Any]) -> str:
        source = task_vars["hostvars"][fleet.leader.name].get("inventory_file")
        if not fleet.settings["gpufleet_kubeconfig"] and not source:
            raise Refusal("The inventory is not a file, so the kubeconfig has no place. Set gpufleet_kubeconfig.")
        return os.path.abspath(fleet.settings["gpufleet_kubeconfig"] or kubeconfig.default_path(str(source)))

    def _connect(self, fleet: Fleet, path: str, upgrading: bool) -> tuple[Api | None, state.ClusterState | None]:
        """The control plane's own kubeconfig, where this run has fetched it, goes before the saved one."""
        copy = kubeconfig.fetched_path(fleet.leader.name)
        saved, fetched = Host().read(path), Host().read(copy)
        trusted = saved and kubeconfig.authority(saved, path)
        if trusted and fetched and trusted != kubeconfig.authority(fetched, copy):
            raise Refusal(
                f"{fleet.leader.name}: it runs another cluster than the one in {path}. Check the inventory, "
                "or move that file away if its cluster is gone."
            )
        if not saved and not fetched:
            return None, None
        api = Api(copy if fetched else path)
        try:
            return api, state.read(api, upgrading=upgrading)
        except ApiError as error:
            # A kubeconfig that has outlived its cluster is replaced, with a backup, when the new one is made.
            bare = fleet.leader.survey and not fleet.leader.survey.membership
            if bare and not fleet.settings["gpufleet_kubeconfig"]:
                return None, None
            raise Refusal(f"{error} Check the control plane, or move {path} away if its cluster is gone.") from None
