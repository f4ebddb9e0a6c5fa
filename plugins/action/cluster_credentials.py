from typing import Any

from ansible.errors import AnsibleError

from ..module_utils import occupancy
from ..module_utils.host import Host
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import kubeconfig
from ..plugin_utils.planning import inventory

IS_OURS = f"test -e {occupancy.CLUSTER_STAMP}"
IS_FINISHED = f"test ! -e {occupancy.UNFINISHED_INIT} && test ! -e {occupancy.UNFINISHED_JOIN}"


class ActionModule(Action):
    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        server = inventory.member(task_vars, options["control_plane"])
        distribution = server.settings["gpufleet_distribution"]
        if distribution not in occupancy.ADMIN_FILES:
            return {"changed": False}
        addresses = list(filter(None, [server.ssh_address, server.node_address]))
        text, failure = None, f"cannot read {occupancy.ADMIN_FILES[distribution]}"
        try:
            text = kubeconfig.fetch(self, distribution, addresses, IS_OURS if options["only_ours"] else IS_FINISHED)
        except AnsibleError:
            failure = "it cannot be reached, or sudo fails there"
        if text:
            kubeconfig.save(kubeconfig.fetched_path(server.name), text)
        else:
            Host().write(kubeconfig.silence_path(server.name), failure)
        return {"changed": False}
