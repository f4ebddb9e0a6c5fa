"""The faults of a node and of the cluster's core. The proof, the roll and `doctor` all judge by these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...module_utils import health
from ...module_utils.survey import Survey
from ..data import dig
from . import identity, nodes, pods, records
from .api import Api, Object, condition, holds

PRESSURES = ("DiskPressure", "MemoryPressure", "PIDPressure")
COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
DNS_SERVICE = f"{identity.SYSTEM}/services/kube-dns"


def lost_devices(node: Object, survey: Survey, *, gpu: bool, rdma: bool) -> list[str]:
    """`node` may be empty."""
    recorded = records.Record.on(node) or records.Record()
    forget = f"`kubectl annotate node {dig(node, 'metadata.name')} {records.HARDWARE}-`"
    return [
        f"{device} has gone since the node was recorded. Repair it, or accept that with {forget}."
        for device in recorded.losses(survey, gpu=gpu, rdma=rdma)
    ]


def host_faults(node: Object, survey: Survey, *, gpu: bool, rdma: bool, host_driver: bool) -> list[str]:
    faults = lost_devices(node, survey, gpu=gpu, rdma=rdma)
    if host_driver:
        faults += health.gpu_faults(survey)
    if gpu:
        faults += health.xid_faults(survey)
    if rdma:
        faults += health.rdma_faults(survey)
    return faults


def node_faults(node: Object) -> list[str]:
    faults = [f"it has {name}, so it evicts pods and takes none. Free some." for name in PRESSURES if holds(node, name)]
    if not holds(node, "Ready"):
        said = condition(node, "Ready").get("message", "no status")
        faults.insert(0, f"it is not Ready ({said}). See `journalctl -u kubelet`.")
    return faults


@dataclass(frozen=True)
class CoreFault:
    text: str
    # The pod that tells why, if there is one.
    pod: Object | None = None
    # Whether it is no use to wait.
    lasting: bool = False

    def explained(self, api: Api) -> str:
        evidence = f": {pods.explain(api, self.pod).rstrip('.')}" if self.pod else ""
        cause, _stop, fix = self.text.partition(". ")
        return f"{cause}{evidence}. {fix}"


def core_faults(api: Api, live: Sequence[Object], system_pods: Sequence[Object]) -> list[CoreFault]:
    """Of the control plane and DNS. `system_pods` are those of kube-system."""
    staying = [pod for pod in system_pods if "deletionTimestamp" not in pod["metadata"]]
    faults = [fault for node in filter(nodes.is_control_plane, live) for fault in _control_plane(node, staying)]
    # While all nodes are cordoned, DNS has nowhere to run.
    has_room = any(not node["spec"].get("unschedulable") for node in live)
    return faults + _dns(api, live, staying) if has_room else faults


def etcd_faults(members: Iterable[str], live: Sequence[Object]) -> list[str]:
    """`members` are the names that etcd lists."""
    return [
        f"etcd still lists {name} as a member, and it is no Node. Run remove_node for it."
        for name in sorted(set(members) - {node["metadata"]["name"] for node in live})
    ]


def _control_plane(node: Object, system_pods: Sequence[Object]) -> list[CoreFault]:
    name = node["metadata"]["name"]
    if not holds(node, "Ready"):
        # A kubelet that starts says False at first. Unknown means that it has been silent for a long time.
        is_silent = condition(node, "Ready").get("status") == "Unknown"
        text = f"the control plane {name} is not Ready, so etcd may lack that member. Repair it, or use remove_node."
        return [CoreFault(text, lasting=is_silent)]
    running = {
        dig(pod, "metadata.labels.component"): pod
        for pod in system_pods
        if pod["spec"].get("nodeName") == name and dig(pod, "metadata.labels.tier") == "control-plane"
    }
    # RKE runs these outside Kubernetes, and RKE2 may leave some out.
    expected = COMPONENTS if records.read(node, records.MANAGED) else ()
    faults = [
        CoreFault(f"{component} is missing on {name}. See /etc/kubernetes/manifests and `journalctl -u kubelet` there.")
        for component in expected
        if component not in running
    ]
    return faults + [
        CoreFault(f"{component} is not healthy. See its log.", pod)
        for component, pod in running.items()
        if not holds(pod, "Ready")
    ]


def _dns(api: Api, live: Sequence[Object], system_pods: Sequence[Object]) -> list[CoreFault]:
    servers = [pod for pod in system_pods if dig(pod, "metadata.labels.k8s-app") == "kube-dns"]
    if any(holds(pod, "Ready") for pod in servers):
        return []
    if servers:
        return [CoreFault("no DNS server is ready. See its log.", servers[0])]
    is_meant_to_run = api.get(DNS_SERVICE) or (
        nodes.is_ours(live) and not dig(identity.cluster_configuration(api), "dns.disabled")
    )
    missing = CoreFault("the cluster has no DNS pod. See the Deployment coredns in kube-system, and its replicas.")
    return [missing] if is_meant_to_run else []
