import os
from dataclasses import asdict, replace
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.host import Host
from ..plugin_utils import stowage
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import kubeconfig, lease, state
from ..plugin_utils.cluster.api import LIBRARIES, Api, ApiError, scratch_folder
from ..plugin_utils.data import dig
from ..plugin_utils.devices import networks
from ..plugin_utils.planning import access, addon_plan, inventory, resolve
from ..plugin_utils.planning.fleet import Fleet


class ActionModule(Action):
    libraries = (*LIBRARIES, "tomlkit")

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        found = options["access"]
        rke = options["rke"] if "hosts" in options["rke"] else None
        adding = bool(found.get("adding"))
        members = inventory.load(task_vars, adding=adding)
        for member in members:
            member.known_as = dig(rke, ["hosts", member.name, "node_name"]) or dig(found, ["nodes", member.name])
        api: Api | None
        was_saved = False
        if adding:
            path, api = found["kubeconfig"], Api(found["kubeconfig"])
            fetched = {}
        else:
            fetched = access.credentials([member for member in members if member.control_plane])
            for member in members:
                member.has_credentials = member.name in fetched
            leader = Fleet(members, None).leader
            path = kubeconfig.saved_path(leader.settings["gpufleet_kubeconfig"], task_vars["hostvars"][leader.name])
            api = self._connect(Fleet(members, None), path, fetched)
            if api and api.kubeconfig != path and not self.check_mode:
                # This controller has no kubeconfig yet, or one that no longer works.
                kubeconfig.save(path, kubeconfig.refreshed(Host().read(path), str(Host().read(api.kubeconfig)), path))
                was_saved = True
        if api and not self.check_mode:
            lease.take(api, [path, *fetched.values()], self.progress)
        cluster = state.read(api, upgrading=options["upgrading"]) if api else None
        fleet = Fleet(members, cluster, adding, options["upgrading"])
        plan = resolve.resolve(fleet, task_vars["ansible_forks"], rke)
        addon_versions = addon_plan.complete(api, fleet, plan)
        for entry in plan.hosts.values():
            if entry.rdma_wishes:
                stowed = networks.with_configs(entry.rdma_wishes.networks, stowage.stow)
                entry.rdma_wishes = replace(entry.rdma_wishes, networks=stowed)
        if self.check_mode:
            path = api.kubeconfig if api else os.path.join(scratch_folder(), "not-made-yet")
        return {"changed": was_saved, **asdict(plan), "kubeconfig": path, "addon_versions": addon_versions}

    def _connect(self, fleet: Fleet, path: str, fetched: dict[str, str]) -> Api | None:
        saved = Host().read(path)
        for host, copy in fetched.items():
            if saved and kubeconfig.authority(saved, path) != kubeconfig.authority(Host().peek(copy), copy):
                raise Refusal(
                    f"{host}: it runs another cluster than the one in {path}. Check the inventory, "
                    "or move that file away if its cluster is gone."
                )
        try:
            found = access.connect([path] if saved else [], fleet.control_planes, fleet.settings)
        except ApiError as failure:
            # A kubeconfig that has outlived its cluster is replaced, with a backup, when the new one is made.
            is_bare = all(one.survey and not one.survey.membership for one in fleet.control_planes)
            if is_bare and not fleet.settings["gpufleet_kubeconfig"]:
                return None
            advice = "" if fetched else f", or move {path} away if its cluster is gone"
            raise Refusal(f"{failure} Check the control plane{advice}.") from None
        return found.api if found else None
