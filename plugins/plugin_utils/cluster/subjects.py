"""A node that is to be proven, and what it should offer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils import health
from ...module_utils.files import digest
from ...module_utils.survey import Survey
from ..data import dig
from ..devices import networks, rdma_pools
from ..devices.fabric import Fabric
from ..devices.plugin_config import GPU, is_gpu_resource
from ..devices.sharing import MIG_LABEL, Sharing
from ..planning.inventory import survey_of
from . import fitness, records
from .api import Object
from .records import Record

PASSED, UNCHANGED = "passed", "read only: unchanged since its pod passed"


@dataclass
class Subject:
    """A node to prove, and how far that has come."""

    host: str
    node: str
    survey: Survey
    gpu: bool
    rdma: bool
    changed: bool
    pending: bool
    host_driver: bool = False
    runtime_class: str | None = None
    gpu_offers: dict[str, int] = field(default_factory=dict)
    # Whether more GPUs than those are a fault too.
    exact: bool = False
    # By field of the Node's nodeInfo, the version that must be running.
    reports: dict[str, str] = field(default_factory=dict)
    offers: dict[str, int] = field(default_factory=dict)
    # Those of `offers` that are virtual functions. More of them than wanted are the old ones.
    function_resources: list[str] = field(default_factory=list)
    # What its pod asks for, one of each.
    requests: list[str] = field(default_factory=list)
    attachments: list[str] = field(default_factory=list)
    verbs_devices: list[str] = field(default_factory=list)
    # What its host and its inventory add to the receipt.
    basis: str = ""
    # The receipt for which its outcome holds.
    judged: str = ""
    faults: list[str] = field(default_factory=list)
    outcome: str = ""
    attempts: int = 0
    failed_pods: int = 0
    not_before: float = 0
    pod: str | None = None
    # Of the pods that served its devices when its proof pod started.
    restarts: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(
        cls, host: str, plan: Mapping[str, Any], variables: Mapping[str, Any], *, changed: bool, pending: bool
    ) -> Subject:
        entry, survey = plan["hosts"][host], survey_of(variables)
        runtime_class = "nvidia" if survey.has_legacy_driver and plan["gpus_by_cdi"] else plan["runtime_class"]
        return cls(
            host=host,
            node=entry["node_name"],
            survey=survey,
            gpu=entry["gpu"],
            rdma=entry["rdma"],
            changed=changed or not entry["joined"],
            pending=pending,
            host_driver=entry["host_driver"],
            runtime_class=runtime_class if entry["gpu"] else None,
            gpu_offers=entry["gpus"]["offers"] if entry["gpus"]["exact"] else {GPU: len(survey.gpus)},
            exact=entry["gpus"]["exact"],
        )

    @property
    def is_proven(self) -> bool:
        return not self.faults and self.outcome in (PASSED, UNCHANGED)

    def receipt(self, templates: Sequence[str]) -> str:
        """All that a pod's success depends on. `templates` are those of the pods that serve the node's devices."""
        pools = sorted(resource for resource in self.offers if not is_gpu_resource(resource))
        return records.encode({"pools": pools, "basis": digest(" ".join([self.basis, *templates]))[:16]})

    def decide(self, outcome: str, receipt: str) -> None:
        self.outcome, self.judged = outcome, receipt


def expect(subject: Subject, node: Object, pools: Sequence[rdma_pools.Pool]) -> None:
    """Fills in what the node should offer, and what is already known to be wrong with it."""
    survey = subject.survey
    now = Record.of(survey, gpu=subject.gpu, rdma=subject.rdma)
    if subject.pending:
        subject.faults += fitness.lost_devices(node, survey, gpu=subject.gpu, rdma=subject.rdma)
        subject.outcome = "not run: changes are pending"
        return
    subject.faults += fitness.host_faults(
        node, survey, gpu=subject.gpu, rdma=subject.rdma, host_driver=subject.host_driver
    )
    if subject.gpu:
        subject.offers.update(subject.gpu_offers)
        subject.requests = sorted(subject.gpu_offers)[:1]
        subject.exact = subject.exact or Sharing.on(node) is not None
        # The survey is older than the MIG manager's work on a node whose layout is ours.
        if not subject.exact and MIG_LABEL not in dig(node, "metadata.labels", {}):
            subject.faults += health.mig_faults(survey)
    if subject.rdma:
        chosen = [(pool, hca) for pool in pools for hca in now.hcas if pool.selects(hca)]
        subject.offers.update({pool.resource: pool.shares for pool, _hca in chosen})
        subject.requests += sorted({pool.resource for pool, _hca in chosen})
        layout = Fabric.on(node) or Fabric()
        subject.offers.update(layout.exclusive_offers)
        subject.function_resources = [f"nvidia.com/{networks.resource_name(name)}" for name in layout.functions]
        subject.attachments = [f"{network['namespace']}/{name}" for name, network in layout.networks.items()]
        names = {hca.name for _pool, hca in chosen}
        subject.verbs_devices = [str(hca.verbs_device) for hca in survey.hcas if hca.name in names]
        if not chosen and not layout.devices and not subject.faults:
            subject.faults.append(
                "no pool of the shared RDMA plugin selects any of its HCAs. Check gpufleet_hca_roles."
            )
    counts = subject.gpu_offers if subject.exact else None
    division = Sharing.on(node) or Sharing()
    subject.basis = f"{now.encoded()} {subject.verbs_devices} {counts} {division.config_key} {division.layout_key}"
