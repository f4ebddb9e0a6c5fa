"""What the rules look at: one host with its Node, and one reading of the cluster."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.survey import Survey
from ..cluster import addons, fitness, pods, stacks
from ..cluster.api import Api, Object
from ..cluster.helm_storage import Revision
from ..cluster.records import Record
from ..data import dig
from ..devices import rdma_stack
from ..devices.rdma_pools import Pool
from ..planning.settings import Settings


@dataclass
class Cluster:
    nodes: list[Object] = field(default_factory=list)
    # By node, and under None those that have none.
    pods: dict[str | None, list[Object]] = field(default_factory=lambda: defaultdict(list))
    agents: list[stacks.Agent] = field(default_factory=list)
    gpu_policy: Object = field(default_factory=dict)
    nic_policies: list[Object] = field(default_factory=list)
    runtime_classes: dict[str, str] = field(default_factory=dict)
    releases: dict[str, Revision] = field(default_factory=dict)
    # By ConfigMap and key.
    plugin_configs: dict[str, str] = field(default_factory=dict)
    pools: Callable[[Object], list[Pool]] = field(default=lambda _node: [])
    pool_problem: str = ""
    core_faults: list[str] = field(default_factory=list)
    # As the control planes that were reached list them.
    etcd_members: set[str] = field(default_factory=set)
    explain: Callable[[Object], str] = field(default=str)

    @cached_property
    def stacks(self) -> stacks.Stacks:
        return stacks.find(self.agents, [self.gpu_policy] if self.gpu_policy else [], self.nodes)

    @cached_property
    def has_driver_container(self) -> bool:
        return any("ofedDriver" in policy["spec"] for policy in self.nic_policies)

    @classmethod
    def read(cls, api: Api) -> Cluster:
        """In a number of requests that does not grow with the cluster."""
        classes = api.items("/apis/node.k8s.io/v1/runtimeclasses") or api.items(
            "/apis/node.k8s.io/v1beta1/runtimeclasses"
        )
        found = cls(
            nodes=api.items("/api/v1/nodes"),
            agents=stacks.agents(api),
            gpu_policy=next(iter(api.items(stacks.CLUSTER_POLICIES)), {}),
            nic_policies=api.items(rdma_stack.POLICY_PATH.rpartition("/")[0]),
            runtime_classes={one["metadata"]["name"]: one["handler"] for one in classes},
            releases={addon: release for addon in addons.NAMESPACES if (release := addons.installed(api, addon))},
            explain=partial(pods.explain, api),
        )
        for pod in api.items("/api/v1/pods", fieldSelector="status.phase!=Succeeded"):
            found.pods[pod["spec"].get("nodeName")].append(pod)
        system = [
            pod for placed in found.pods.values() for pod in placed if pod["metadata"]["namespace"] == "kube-system"
        ]
        found.core_faults = [fault.explained(api) for fault in fitness.core_faults(api, found.nodes, system)]
        for agent in stacks.gpu_plugins(found.agents):
            for name in filter(None, (dig(volume, "configMap.name") for volume in agent.pod.get("volumes", []))):
                data = api.get(f"/api/v1/namespaces/{agent.namespace}/configmaps/{name}").get("data", {})
                found.plugin_configs.update(
                    {f"{name}/{key}": text for key, text in data.items() if not key.endswith(".sh")}
                )
        try:
            found.pools = rdma_stack.LivePools(api).on
        except Refusal as problem:
            found.pool_problem = str(problem)
        return found


@dataclass
class Case:
    host: str
    facts: Mapping[str, Any]
    survey: Survey
    settings: Settings = field(default_factory=Settings)
    # What it is meant to be.
    gpu: bool = False
    rdma: bool = False
    is_node: bool = False
    node: Object = field(default_factory=dict)
    cluster: Cluster | None = None

    def __getitem__(self, path: str) -> Any:
        return dig(self.facts, path)

    @property
    def name(self) -> str:
        return str(self.node["metadata"]["name"])

    @property
    def labels(self) -> dict[str, str]:
        return dict(dig(self.node, "metadata.labels", {}))

    @property
    def pods(self) -> list[Object]:
        return self.cluster.pods[self.name] if self.cluster and self.node else []

    def agents(self, pattern: str) -> list[Object]:
        """Its DaemonSets' pods whose name or image matches."""
        running = (pod for pod in self.pods if not pods.is_workload(pod) and "deletionTimestamp" not in pod["metadata"])
        return [pod for pod in running if stacks.matches(pattern, pod["metadata"]["name"], pod["spec"])]

    def troubles(self, pattern: str) -> list[str]:
        return [self.cluster.explain(pod) for pod in filter(pods.is_unready, self.agents(pattern)) if self.cluster]

    @property
    def gpu_stack(self) -> stacks.GpuStack | None:
        return self.cluster.stacks.gpu if self.cluster and self.node else None

    @cached_property
    def hardware(self) -> Record:
        return Record.of(self.survey, gpu=self.gpu, rdma=self.rdma)
