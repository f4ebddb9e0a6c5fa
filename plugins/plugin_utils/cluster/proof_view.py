"""The cluster at one moment of the proof, in a number of requests that does not grow with it."""

from collections import defaultdict
from collections.abc import Sequence

from ..data import dig
from ..devices import networks, sriov
from . import addons, daemon_sets, pods, proof_pod, stacks
from .api import Api, Object

OPERATOR_NAMESPACES = (addons.NAMESPACES["gpu_operator"], addons.NAMESPACES["network_operator"])
# How the names of the operators' DaemonSets start that lie below a plugin.
LAYERS = ("nvidia-driver", "nvidia-container-toolkit", "mofed-")


class View:
    def __init__(self, api: Api, plugin_namespaces: Sequence[str]) -> None:
        self.system = system = api.items(proof_pod.PODS)
        self.proof_pods = {pod["metadata"]["name"]: pod for pod in system}
        agents = [pod for pod in system if dig(pod, "metadata.labels.k8s-app") in ("kube-proxy", "kube-vip", "cilium")]
        agents += [pod for name in pods.ADDON_NAMESPACES for pod in api.items(f"/api/v1/namespaces/{name}/pods")]
        elsewhere = set(plugin_namespaces) - set(pods.SYSTEM_NAMESPACES)
        others = [pod for name in elsewhere for pod in api.items(f"/api/v1/namespaces/{name}/pods")]
        agents += filter(_comes_with_a_plugin, system + others)
        self.agents: dict[str | None, list[Object]] = defaultdict(list)
        # By node, the device stacks' pods that their DaemonSets have yet to replace.
        self.leaving: dict[str | None, list[Object]] = defaultdict(list)
        sets = daemon_sets.DaemonSets(api)
        for pod in agents:
            self.agents[pod["spec"].get("nodeName")].append(pod)
            if is_of_device_stack(pod) and sets.will_replace(pod):
                self.leaving[pod["spec"].get("nodeName")].append(pod)
        self.leaving_count = sum(map(len, self.leaving.values()))
        self.sriov_states = sriov.node_states(api)
        # Last, so that what a Node offers is no older than what is known of its plugin.
        self.nodes = {node["metadata"]["name"]: node for node in api.items("/api/v1/nodes")}
        definitions = api.items(f"/apis/{networks.ATTACHMENT[0]}/network-attachment-definitions")
        self.attachments = set(map(pods.name, definitions))

    def servers(self, node: str) -> list[Object]:
        """The pods through which the node's devices reach a job."""
        return [
            pod
            for pod in self.agents[node]
            if is_plugin(pod) or daemon_sets.owner(pod).get("name", "").startswith(LAYERS)
        ]

    def templates(self, node: str) -> list[str]:
        """What serves the node's devices. A restart leaves this as it is, and any new image or setting does not."""
        owned = filter(daemon_sets.owner, self.servers(node))
        return sorted({f"{daemon_sets.owner(pod)['name']} {daemon_sets.revision(pod)}" for pod in owned})

    def restarts(self, node: str) -> dict[str, int]:
        """Of each serving pod, by its id. One that crashes again and again is ready for a moment each time."""
        return {
            pod["metadata"]["uid"]: sum(one["restartCount"] for one in pod["status"].get("containerStatuses", []))
            for pod in self.servers(node)
        }

    def blocker(self, leaving: Object) -> Object | None:
        """The pod at which the rollout of this one's DaemonSet stands."""
        everyone = (pod for agents in self.agents.values() for pod in agents)
        siblings = (pod for pod in everyone if daemon_sets.owner(pod) == daemon_sets.owner(leaving))
        return next(filter(pods.is_unready, siblings), None)


def _comes_with_a_plugin(pod: Object) -> bool:
    return stacks.matches(f"{stacks.GPU_PLUGIN}|{stacks.RDMA_PLUGIN}", pod["metadata"]["name"], pod["spec"])


def is_of_device_stack(pod: Object) -> bool:
    return pod["metadata"]["namespace"] in OPERATOR_NAMESPACES or _comes_with_a_plugin(pod)


def is_plugin(pod: Object) -> bool:
    """Feature discovery shares the GPU plugin's image or its release's name."""
    return _comes_with_a_plugin(pod) and "feature-discovery" not in pod["metadata"]["name"]


def is_rdma_plugin(pod: Object) -> bool:
    return stacks.matches(stacks.RDMA_PLUGIN, pod["metadata"]["name"], pod["spec"])
