import os
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.host import Host
from ..plugin_utils import report
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import identity, kubeconfig, nodes
from ..plugin_utils.cluster.admission import Admission
from ..plugin_utils.cluster.api import LIBRARIES, Object
from ..plugin_utils.planning import access, inventory, selection
from ..plugin_utils.planning.access import Access
from ..plugin_utils.planning.inventory import Member
from ..plugin_utils.rke.session import Session


class NoCredentials(Refusal):
    pass


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        subject = inventory.member(task_vars, options["subject"])
        goal = options["goal"]
        if subject.settings.problems:
            raise Refusal("\n".join(report.by_cause({subject.name: subject.settings.problems})))
        distribution = subject.settings["gpufleet_distribution"]
        may_be_ours = goal == "upgrade" and distribution == "kubeadm" and task_vars["groups"].get("kube_control_plane")
        try:
            found = self._connect(subject, task_vars)
            api = found.api
            live = api.items("/api/v1/nodes")
        except NoCredentials:
            if not may_be_ours:
                raise
            return {"changed": False, "adding": False}
        if may_be_ours and (nodes.is_ours(live) or not any(map(Admission.on, live))):
            return {"changed": False, "adding": False}
        actual = identity.read(api, live).distribution
        if actual != distribution:
            fix = f"Set gpufleet_distribution: {actual}." if actual else "Only kubeadm, RKE and RKE2 are supported."
            raise Refusal(f"{api.settings.host} is not a cluster that {distribution} made. {fix}")
        result = {"changed": False, "adding": True, "kubeconfig": api.kubeconfig, "distribution": distribution}
        if goal == "remove":
            return {**result, "is_confirmed": found.is_confirmed}
        return {**result, **self._choose_hosts(live, goal, task_vars)}

    def _connect(self, subject: Member, task_vars: dict[str, Any]) -> Access:
        settings = subject.settings
        named = settings["gpufleet_kubeconfig"] and os.path.abspath(settings["gpufleet_kubeconfig"])
        if settings["gpufleet_distribution"] == "rke":
            return Access(Session(self, settings, task_vars).connect(named), is_confirmed=True)
        source = task_vars["hostvars"][subject.name].get("inventory_file")
        saved = named or (source and kubeconfig.default_path(source))
        servers = inventory.control_planes(task_vars)
        # A file that is named and missing is a mistake, unless the control planes can make up for it.
        is_usable = saved and (os.path.exists(saved) or (named and not servers))
        found = access.connect([saved] if is_usable else [], servers, settings)
        if found:
            return found
        causes = report.by_cause({one.name: [Host().peek(kubeconfig.silence_path(one.name))] for one in servers})
        fix = "Check gpufleet_distribution, or set" if servers else "Put a host in kube_control_plane, or set"
        raise NoCredentials("\n".join([*causes, f"There is no way to the cluster. {fix} gpufleet_kubeconfig."]))

    def _choose_hosts(self, live: list[Object], goal: str, task_vars: dict[str, Any]) -> dict[str, Any]:
        """New hosts, and those that were added this way. No other Node is reached."""
        members = inventory.load(task_vars, adding=True, surveyed=False)
        if not members:
            raise Refusal("No worker of gpu_nodes or rdma_nodes is in this run. Check the groups and --limit.")
        known = selection.match(members, live, task_vars["groups"]["all"])
        ours = {host: node["metadata"]["name"] for host, node in known.items() if Admission.on(node)}
        new = [member.name for member in members if member.name not in known and goal == "add"]
        advice = "it is a Node that others added, and offers no device. To set it up, use remove_node first."
        bare = {
            host: [advice] for host, node in known.items() if host not in ours and not selection.offers_devices(node)
        }
        if bare and not new and goal == "add":
            raise Refusal("\n".join(report.by_cause(bare)))
        for line in report.by_cause(bare):
            self.warn(line)
        if len(known) > len(ours):
            self.progress(f"Already in the cluster, and left alone: {report.listing(sorted(set(known) - set(ours)))}")
        return {"hosts": [*ours, *new], "nodes": ours}
