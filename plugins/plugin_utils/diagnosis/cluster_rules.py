"""What is wrong with the cluster as a whole. Each check has its severity."""

import re

from .. import report
from ..cluster import fitness, nodes, pods
from ..data import dig, leaves
from ..devices import plugin_config
from .case import Cluster
from .rules import FAULT, WARNING, Texts


def core_running(cluster: Cluster) -> Texts:
    """A control plane is down, one of its components fails or is missing, or no DNS server runs."""
    return cluster.core_faults


def etcd_members(cluster: Cluster) -> Texts:
    """etcd lists a member that is no Node."""
    return fitness.etcd_faults(cluster.etcd_members, cluster.nodes)


def operators_running(cluster: Cluster) -> Texts:
    """An operator's own pod fails."""
    for pod in (
        pod for found in cluster.pods.values() for pod in found if pods.is_unready(pod) and pods.is_workload(pod)
    ):
        if re.search(r"/(gpu|network)-operator[:@]", pod["spec"]["containers"][0]["image"]):
            yield f"{cluster.explain(pod).rstrip('.')}. See its log and its Helm values."


def crds_current(cluster: Cluster) -> Texts:
    """An old CRD has dropped fields of the ClusterPolicy."""
    release = cluster.releases.get("gpu_operator")
    for sent in (one for one in (release.resources if release else []) if one["kind"] == "ClusterPolicy"):
        lost = [
            ".".join(keys)
            for keys, value in leaves(sent["spec"])
            if value and dig(cluster.gpu_policy, ["spec", *keys]) is None
        ]
        if lost:
            yield (
                f"the ClusterPolicy lacks {report.listing(lost)}, which Helm sent. "
                "Apply the chart's CRDs, and upgrade the release again."
            )


def one_nfd(cluster: Cluster) -> Texts:
    """Two installations of NFD take each other's labels away."""
    workers = [agent.title for agent in cluster.stacks.nfd if "worker" in agent.name]
    return [f"{' and '.join(workers)} both label the nodes. Turn one off with nfd.enabled."] if len(workers) > 1 else []


def plugin_configs(cluster: Cluster) -> Texts:
    """The GPU plugin's config has `replicas: 1`, or a key that the plugin ignores."""
    for place, text in cluster.plugin_configs.items():
        yield from (f"{place}: {problem}" for problem in plugin_config.problems(plugin_config.parse(text, place)))


def unschedulable_pods(cluster: Cluster) -> Texts:
    """A pod asks for a device that no node offers."""
    known = {name for node in cluster.nodes for name in nodes.offers(node)}
    for pod in cluster.pods[None]:
        for name in pods.limits(pod):
            if name not in known and name.startswith(("nvidia.com/", "rdma/")):
                yield (
                    f"{pods.name(pod)} waits for {name}, which no node offers. "
                    f"Ask for one of: {', '.join(sorted(known)) or 'none yet'}."
                )


CHECKS = {
    core_running: FAULT,
    etcd_members: FAULT,
    operators_running: FAULT,
    crds_current: WARNING,
    one_nfd: WARNING,
    plugin_configs: WARNING,
    unschedulable_pods: WARNING,
}
