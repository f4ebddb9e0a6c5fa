import json
from contextlib import suppress
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.files import digest
from ..module_utils.host import Host
from ..plugin_utils import report
from ..plugin_utils.action import Action, done
from ..plugin_utils.cluster import kubeconfig, lease
from ..plugin_utils.cluster.api import LIBRARIES, ApiError
from ..plugin_utils.devices import example
from ..plugin_utils.planning import access, inventory
from ..plugin_utils.planning.fleet import Fleet
from ..plugin_utils.planning.machines import Machines


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        fleet = Fleet([member for member in inventory.load(task_vars) if member.is_node], None)
        path = kubeconfig.saved_path(fleet.settings["gpufleet_kubeconfig"], task_vars["hostvars"][fleet.leader.name])
        if options["stage"] == "check":
            authority = self._check(fleet, path, task_vars["ansible_play_hosts_all"])
            if not self.check_mode:
                self._take_lease(fleet)
            return {"changed": False, "authority": authority}
        missed = [member.name for member in fleet.members if not member.survey]
        if missed:
            self.warn(f"{report.listing(missed)}: not cleaned. Run reset again with them; {path} stays until then.")
        doomed = [] if missed else list(filter(Host().exists, (path, example.path_beside(path))))
        if not self.check_mode:
            for name in doomed:
                Host().back_up(name)
                Host().remove(name)
        return done([f"move {name} to a backup" for name in doomed])

    def _take_lease(self, fleet: Fleet) -> None:
        """By the control planes' own credentials. A cluster whose API is down is reset all the same."""
        with suppress(ApiError):
            if found := access.connect([], fleet.control_planes, fleet.settings):
                lease.take(found.api, [], self.progress)

    def _check(self, fleet: Fleet, path: str, chosen: list[str]) -> str:
        """Returns the cluster's CA."""
        name, saved = fleet.settings["kubeadm_cluster_name"], Host().read(path)
        if fleet.settings["gpufleet_confirm"] != name:
            raise Refusal(
                f"reset destroys the cluster {name} and all its data. Run it with -e gpufleet_confirm={name}."
            )
        left_out = [member.name for member in fleet.members if member.name not in chosen]
        if left_out:
            raise Refusal(f"{report.listing(left_out)}: outside --limit. Reset them too, or use remove_node.")
        made = [one for _member, one in fleet.surveyed if one.built_cluster or one.unfinished_init]
        authority = kubeconfig.authority(saved, path) if saved else made[0].cluster_authority if made else ""
        problems = {}
        for member, survey in fleet.surveyed:
            is_made = survey in made or survey.unfinished_join
            if (survey.membership or survey.cluster_authority) and (
                not authority or survey.cluster_authority != authority
            ):
                problems[member.name] = ["it belongs to another cluster. Take it out of the inventory."]
            elif mistake := Machines([]).mistake(member.node_name, survey):
                problems[member.name] = [mistake]
            elif member.control_plane and survey.membership and not is_made:
                problems[member.name] = ["site did not make this control plane. Reset it with the tool that did."]
            elif survey.built_cluster and survey.built_cluster["settings"]["cluster_name"] != digest(json.dumps(name)):
                problems[member.name] = [f"its cluster is not named {name}. Check kubeadm_cluster_name."]
        if problems:
            raise Refusal("\n".join(["Nothing was changed.", *report.by_cause(problems)]))
        return authority
