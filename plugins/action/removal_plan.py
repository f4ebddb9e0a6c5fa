from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.host import Host
from ..plugin_utils import report
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import identity, kubeconfig, lease, nodes
from ..plugin_utils.cluster.api import LIBRARIES, Api, Object, holds
from ..plugin_utils.editing import rke
from ..plugin_utils.planning import access, inventory, selection
from ..plugin_utils.planning.inventory import Member
from ..plugin_utils.planning.settings import Settings
from ..plugin_utils.rke import additions, entries
from ..plugin_utils.rke.session import Session

NO_NODE: Object = {"metadata": {}}


def _require_named(members: list[Member], leaving: dict[str, Object], live: list[Object]) -> None:
    """A line of the inventory may be out of date, and its address another Node's by now."""
    problems = {}
    for member in members:
        own = leaving.get(member.name)
        named = own if own and selection.is_named(member, own) else None
        for node in live:
            if node is not named and member.aliases & set(nodes.addresses(node)):
                name = node["metadata"]["name"]
                fix = f"Check its ansible_host. If you mean that Node, set kubeadm_node_name: {name} for this host."
                problems[member.name] = [f"it has the address of the Node {name}, which was not named. {fix}"]
    if problems:
        raise Refusal("\n".join(["Nothing was changed.", *report.by_cause(problems)]))


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        settings = inventory.member(task_vars, options["subject"]).settings
        api = Api(options["access"]["kubeconfig"])
        if not self.check_mode:
            lease.take(api, list(access.credentials(inventory.control_planes(task_vars)).values()), self.progress)
        live, known = api.items("/api/v1/nodes"), task_vars["groups"]["all"]
        names = dict.fromkeys(name.strip() for name in settings["gpufleet_remove"])
        members = [
            inventory.member(task_vars, name) if name in known else Member(name, frozenset(), Settings())
            for name in names
        ]
        leaving = selection.match(members, live)
        cluster = identity.read(api, live)
        _require_named(members, leaving, live)
        doubtful = [
            member.name
            for member in members
            if member.name in leaving and not options["access"]["is_confirmed"]
            if not selection.is_at(member, leaving[member.name])
        ]
        for member in members:
            member.known_as = leaving[member.name]["metadata"]["name"] if member.name in leaving else None
        session = Session(self, settings, task_vars) if cluster.distribution == "rke" else None
        listed = [*session.typed["nodes"], *session.applied["nodes"]] if session else []
        theirs = {one.name: [entry for entry in listed if entries.names_in(entry) & one.aliases] for one in members}
        staying = [node for node in live if node not in leaving.values()]
        group = task_vars["groups"].get("kube_control_plane", [])
        servers = [name for name in names if name in group or nodes.is_control_plane(leaving.get(name, NO_NODE))]
        others = selection.match([inventory.member(task_vars, name) for name in group], staying)
        sponsors = {
            host: node for host, node in others.items() if nodes.is_control_plane(node) and holds(node, "Ready")
        }
        problems = {}
        for name in names:
            node = leaving.get(name)
            is_server = name in servers or any(one.get("role") != ["worker"] for one in theirs[name])
            if is_server and not nodes.is_ours(live):
                problems[name] = ["it runs the control plane or etcd of a cluster that others built. Use their tool."]
            elif is_server and not sponsors:
                problems[name] = ["no other control plane of the inventory is Ready. Add one first, or use reset."]
            elif name in known and name not in task_vars["ansible_play_hosts"]:
                problems[name] = ["it is outside --limit. Include it, or take it out of gpufleet_remove."]
            elif not (node or theirs[name] or name in known):
                problems[name] = ["it is neither a host of the inventory nor a Node. Check gpufleet_remove."]
        if problems:
            raise Refusal("\n".join(["Nothing was changed.", *report.by_cause(problems)]))
        addresses = sorted({entry["address"] for found in theirs.values() for entry in found})
        if session and addresses:
            rke.remove(session.files["config"], addresses, session.path)
            session.review(api, {*addresses, *additions.unfinished(session, live)}, [], skip=set(addresses))
        sponsor = next(iter(sponsors), None) if servers else None
        known_as = [one.aliases for one in members if one.name in servers]
        known_as += [set(nodes.addresses(leaving[name])) for name in servers if name in leaving]
        return {
            "changed": False,
            "kubeconfig": self._direct(api, sponsors[sponsor]) if sponsor else api.kubeconfig,
            "sponsor": sponsor,
            "control_planes": servers,
            "etcd_members": sorted(set().union(*known_as)),
            "nodes": {name: node["metadata"]["name"] for name, node in leaving.items()},
            "hosts": [name for name in names if name in known],
            "node_names": {member.name: member.node_name for member in members},
            "doubtful": doubtful,
            "rke_addresses": addresses,
            "cluster": {
                "distribution": cluster.distribution,
                "authority": cluster.authority,
                "staying_addresses": list(filter(None, map(nodes.address, staying))),
            },
            "drain_timeout": settings["gpufleet_drain_timeout"],
            "job_timeout": settings["gpufleet_job_timeout"],
            "evictable_owners": settings["gpufleet_evictable_owners"],
        }

    def _direct(self, api: Api, server: Object) -> str:
        """The shared address may be on a host that leaves."""
        path = kubeconfig.fetched_path("staying")
        kubeconfig.save(path, kubeconfig.pointed(str(Host().read(api.kubeconfig)), str(nodes.address(server))))
        return path
