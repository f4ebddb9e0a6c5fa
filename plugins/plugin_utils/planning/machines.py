"""Which Node a host is, by what the machine itself says. A name or an address in the inventory may be out of date."""

from collections import Counter
from collections.abc import Sequence

from ...module_utils.survey import Survey
from ..cluster import nodes
from ..cluster.api import Object
from ..data import dig

BOOT_ID = "status.nodeInfo.bootID"


class Machines:
    def __init__(self, live: Sequence[Object]) -> None:
        self.nodes = {node["metadata"]["name"]: node for node in live}
        boots = Counter(dig(node, BOOT_ID) for node in live)
        # Not the machine id, which hosts from one image share.
        self.by_boot = {
            boot: name for name, node in self.nodes.items() if (boot := dig(node, BOOT_ID)) and boots[boot] == 1
        }
        self.by_address = {nodes.address(node): name for name, node in self.nodes.items()}

    def mistake(self, expected: str, survey: Survey) -> str | None:
        """Why the surveyed machine must not be taken for the Node of this name."""
        at_address = [self.by_address[address] for address in survey.addresses if address in self.by_address]
        own = survey.kubelet_name if survey.membership else None
        actual = own or self.by_boot.get(survey.boot_id)
        if not actual and at_address and expected not in at_address:
            if not survey.membership:
                fix = "Check its ansible_host, or use remove_node for that Node if its machine is gone."
                return f"it has the address of the Node {at_address[0]}. {fix}"
            actual = at_address[0]
        if actual and actual != expected:
            fix = f"Check its ansible_host. If it was only renamed, set kubeadm_node_name: {actual} for it."
            return f"its address leads to the machine of the Node {actual}. {fix}"
        address = nodes.address(self.nodes.get(expected, {}))
        is_this_machine = expected in at_address or self.by_boot.get(survey.boot_id) == expected
        if survey.membership and address and not is_this_machine:
            fix = "Check its ansible_host and the kubeconfig, or give it that address back."
            return f"the Node {expected} is a machine at {address}, and this host is not that. {fix}"
        return None
