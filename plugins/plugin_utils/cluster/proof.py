"""Waits until every node offers what its hardware should give, and runs the proof pods."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ...module_utils import health, versions
from ...module_utils.errors import Refusal
from ...module_utils.files import digest
from ...module_utils.survey import Survey
from ..data import dig
from ..devices import networks, rdma_pools
from ..devices.fabric import Fabric
from ..devices.plugin_config import is_gpu_resource
from ..devices.sharing import MIG_LABEL, MIG_STATE_LABEL, Sharing
from . import addons, nodes, pods, proof_pod, records, stacks
from .api import Api, Object, condition, holds
from .records import Record

PODS = f"/api/v1/namespaces/{proof_pod.NAMESPACE}/pods"
PASSED, UNCHANGED = "passed", "read only: unchanged since its pod passed"
ATTEMPTS, RETRY_SECONDS = 3, 3
NUDGE, NUDGES, NUDGE_SECONDS = "gpufleet.cluster/nudge", 3, 1.5
# Looking into a reason costs requests, so it is done only for the last one.
Reason = Callable[[], str]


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
    runtime_class: str | None = None
    gpu_offers: dict[str, int] = field(default_factory=dict)
    # Whether more GPUs than those are a fault too.
    exact: bool = False
    # By field of the Node's nodeInfo, the version that must be running.
    reports: dict[str, str] = field(default_factory=dict)
    offers: dict[str, int] = field(default_factory=dict)
    # What its pod asks for, one of each.
    requests: list[str] = field(default_factory=list)
    attachments: list[str] = field(default_factory=list)
    verbs_devices: list[str] = field(default_factory=list)
    receipt: str = ""
    faults: list[str] = field(default_factory=list)
    outcome: str = ""
    attempts: int = 0
    not_before: float = 0
    pod: str | None = None

    @property
    def is_proven(self) -> bool:
        return not self.faults and self.outcome in (PASSED, UNCHANGED)


@dataclass(frozen=True)
class Images:
    gpu: str
    legacy_gpu: str
    plain: str


class View:
    """The cluster at one moment, in a number of requests that does not grow with it."""

    def __init__(self, api: Api, plugin_namespaces: Sequence[str]) -> None:
        self.nodes = {node["metadata"]["name"]: node for node in api.items("/api/v1/nodes")}
        system = api.items(PODS)
        self.proof_pods = {pod["metadata"]["name"]: pod for pod in system}
        self.dns = [pod for pod in system if dig(pod, "metadata.labels.k8s-app") == "kube-dns"]
        agents = [pod for pod in system if dig(pod, "metadata.labels.k8s-app") in ("kube-proxy", "kube-vip", "cilium")]
        agents += [pod for name in pods.ADDON_NAMESPACES for pod in api.items(f"/api/v1/namespaces/{name}/pods")]
        elsewhere = set(plugin_namespaces) - set(pods.SYSTEM_NAMESPACES)
        agents += filter(
            _is_plugin, system + [pod for name in elsewhere for pod in api.items(f"/api/v1/namespaces/{name}/pods")]
        )
        self.agents: dict[str | None, list[Object]] = defaultdict(list)
        for pod in agents:
            self.agents[pod["spec"].get("nodeName")].append(pod)
        folder = f"/apis/apps/v1/namespaces/{addons.NAMESPACES['network_operator']}/daemonsets"
        plugins = [one for one in api.items(folder) if one["metadata"]["name"].startswith("rdma-shared-dp-ds")]
        self.rdma_plugins = {one["metadata"]["name"]: one for one in plugins}
        definitions = api.items(f"/apis/{networks.ATTACHMENT[0]}/network-attachment-definitions")
        self.attachments = set(map(pods.name, definitions))


def expect(subject: Subject, node: Object, pools: Sequence[rdma_pools.Pool]) -> None:
    """Fills in what the node should offer, and what is already known to be wrong with it."""
    survey, roles = subject.survey, {"gpu": subject.gpu, "rdma": subject.rdma}
    now, recorded = Record.of(survey, **roles), Record.on(node)
    forget = f"`kubectl annotate node {subject.node} {records.HARDWARE}-`"
    for device in recorded.losses(survey, **roles) if recorded else []:
        subject.faults.append(
            f"{device} has gone since the node was recorded. Repair it, or accept that with {forget}."
        )
    if subject.pending:
        subject.outcome = "not run: changes are pending"
        return
    if subject.gpu:
        subject.offers.update(subject.gpu_offers)
        subject.requests, subject.exact = sorted(subject.gpu_offers)[:1], subject.exact or Sharing.on(node) is not None
    if subject.rdma:
        subject.faults += health.rdma_faults(survey)
        chosen = [(pool, hca) for pool in pools for hca in now.hcas if pool.selects(hca)]
        subject.offers.update({pool.resource: pool.shares for pool, _hca in chosen})
        subject.requests += sorted({pool.resource for pool, _hca in chosen})
        layout = Fabric.on(node) or Fabric()
        subject.offers.update(layout.exclusive_offers)
        subject.attachments = [f"{network['namespace']}/{name}" for name, network in layout.networks.items()]
        names = {hca.name for _pool, hca in chosen}
        subject.verbs_devices = [str(hca.verbs_device) for hca in survey.hcas if hca.name in names]
        if not chosen and not layout.devices and not subject.faults:
            subject.faults.append(
                "no pool of the shared RDMA plugin selects any of its HCAs. Check gpufleet_hca_roles."
            )
    pools_here = sorted(resource for resource in subject.offers if not is_gpu_resource(resource))
    basis = digest(f"{now.encoded()} {subject.verbs_devices}" + f" {subject.gpu_offers}" * subject.exact)[:16]
    subject.receipt = records.encode({"pools": pools_here, "basis": basis})


class Prover:
    def __init__(
        self, api: Api, images: Images, *, check_mode: bool, progress: Callable[[str], None], nodes_only: bool
    ) -> None:
        self.api, self.images, self.check_mode, self.progress = api, images, check_mode, progress
        # While nodes are cordoned, the cluster's own pods may have nowhere to run.
        self.nodes_only = nodes_only
        self.next_nudges: dict[str, float] = {}

    def run(self, subjects: Sequence[Subject], seconds: float, plugin_namespaces: Sequence[str]) -> list[str]:
        """Fills in each subject's outcome or faults, and returns the faults of the cluster as a whole."""
        started = last_word = time.monotonic()
        self._remove_pods()
        try:
            while True:
                began, view = time.monotonic(), View(self.api, plugin_namespaces)
                undecided = [subject for subject in subjects if not subject.outcome and not subject.faults]
                waiting = [(subject, reason) for subject in undecided if (reason := self._advance(subject, view))]
                shared = [] if self.nodes_only else self._shared_reasons(view)
                now = time.monotonic()
                if not (waiting or shared) or now - started > seconds:
                    for subject, reason in waiting:
                        subject.faults.append(f"after {seconds} s, {reason()}")
                    return [f"after {seconds} s, {reason()}" for reason in shared]
                if now - last_word > 30:
                    last_word, first = now, f"{waiting[0][0].host}: {waiting[0][1]()}" if waiting else shared[0]()
                    self.progress(f"Waiting for {len(waiting)} nodes. {first}")
                time.sleep(max(0.3, 2 * (now - began)))
        finally:
            self._remove_pods()

    def _remove_pods(self) -> None:
        if not self.check_mode:
            self.api.delete(PODS, labelSelector=proof_pod.LABEL, gracePeriodSeconds="0")

    def _explain(self, pod: Object) -> Reason:
        return lambda: pods.explain(self.api, pod)

    def _shared_reasons(self, view: View) -> list[Reason]:
        if all(node["spec"].get("unschedulable") for node in view.nodes.values()):
            return []
        reasons = [self._explain(pod) for pod in view.agents[None] if pods.is_unready(pod) and pods.is_workload(pod)]
        states = [entry["state"] for pod in view.dns for entry in pod["status"].get("containerStatuses", [])]
        if view.dns and not any("running" in state for state in states):
            reasons.append(self._explain(view.dns[0]))
        return reasons

    def _advance(self, subject: Subject, view: View) -> Reason | None:
        """What the subject still waits for, if anything."""
        node = view.nodes.get(subject.node)
        if not node:
            return lambda: "it is not registered. See `journalctl -u kubelet` on it."
        agents = view.agents[subject.node]
        unready = next(filter(pods.is_unready, agents), None)
        lack = _lack(subject, node, view)
        if lack or unready:
            self._nudge(agents if subject.changed and not self.check_mode else [])
            return lambda: " ".join(filter(None, [lack, self._suspects(subject, agents, unready)]))
        if not subject.changed and dig(node, ["metadata", "annotations", records.PROOF]) == subject.receipt:
            subject.outcome = UNCHANGED
        elif self.check_mode:
            subject.outcome = "not run: check mode"
        elif any(pods.is_outdated(pod, view.rdma_plugins) for pod in agents):
            return lambda: "its RDMA plugin has not been restarted with the new pools yet."
        else:
            return self._advance_pod(subject, view)
        return None

    def _nudge(self, agents: Sequence[Object]) -> None:
        """A new kubelet fails pods until it has listed the Services, and then waits 10 to 15 s unless they change."""
        for pod in (pod for pod in agents if pod["status"].get("phase") == "Pending"):
            meta, now = pod["metadata"], time.monotonic()
            count = int(dig(meta, ["annotations", NUDGE], 0))
            if count < NUDGES and now > self.next_nudges.setdefault(meta["uid"], now + NUDGE_SECONDS):
                self.next_nudges[meta["uid"]] = now + NUDGE_SECONDS
                # The pod may have gone meanwhile.
                with suppress(Refusal):
                    self.api.patch(pods.path(pod), {"metadata": {"annotations": {NUDGE: str(count + 1)}}})

    def _suspects(self, subject: Subject, agents: Sequence[Object], unready: Object | None) -> str:
        if unready:
            return pods.explain(self.api, unready)
        plugins = list(filter(_is_plugin, agents))
        if plugins:
            return f"These plugin pods run, so see their logs: {', '.join(map(pods.name, plugins))}."
        operators = [addons.NAMESPACES[name] for name in ("gpu_operator", "network_operator") if subject.offers]
        troubles = [trouble for namespace in operators for trouble in pods.troubles(self.api, namespace)]
        return (
            " ".join(
                ["No device plugin pod is on it; see the plugin's DaemonSet or its operator's log.", *troubles[:2]]
            )
            if subject.offers
            else ""
        )

    def _advance_pod(self, subject: Subject, view: View) -> Reason | None:
        if not subject.pod:
            if subject.gpu and not self._has_free_gpu(subject):
                subject.outcome = "not run: all its GPUs are in use"
                return None
            if time.monotonic() >= subject.not_before:
                legacy = subject.gpu and subject.survey.has_legacy_driver
                image = self.images.legacy_gpu if legacy else self.images.gpu if subject.gpu else self.images.plain
                created = self.api.create(
                    PODS,
                    proof_pod.definition(
                        subject.node, image, dict.fromkeys(subject.requests, 1), subject.runtime_class
                    ),
                )
                subject.pod, subject.attempts = created["metadata"]["name"], subject.attempts + 1
            return lambda: "its proof pod has not started."
        pod = view.proof_pods.get(subject.pod)
        if pod and not pods.has_ended(pod):
            return self._explain(pod)
        failure = self._judge(subject, pod) if pod else "its proof pod was deleted."
        if not failure:
            self.api.patch(
                f"/api/v1/nodes/{subject.node}", {"metadata": {"annotations": {records.PROOF: subject.receipt}}}
            )
            subject.outcome = PASSED
            return None
        if subject.attempts >= ATTEMPTS:
            subject.faults.append(failure)
            return None
        # A plugin that is restarting fails pods for a moment.
        subject.pod, subject.not_before = None, time.monotonic() + RETRY_SECONDS
        return lambda: failure

    def _judge(self, subject: Subject, pod: Object) -> str | None:
        if pod["status"]["phase"] == "Failed":
            return pods.explain(self.api, pod)
        shortfall = proof_pod.shortfall(
            pods.log(self.api, pod), gpus=int(subject.gpu), verbs_devices=subject.verbs_devices
        )
        return shortfall and f"pod {pods.name(pod)} {shortfall}."

    def _has_free_gpu(self, subject: Subject) -> bool:
        running = self.api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={subject.node},{pods.UNFINISHED}")
        resource = subject.requests[0]
        return sum(pods.limits(pod)[resource] for pod in running) < subject.offers[resource]


def _is_plugin(pod: Object) -> bool:
    return stacks.matches(f"{stacks.GPU_PLUGIN}|{stacks.RDMA_PLUGIN}", pod["metadata"]["name"], pod["spec"])


def _lack(subject: Subject, node: Object, view: View) -> str | None:
    if not holds(node, "Ready"):
        return f"it is not Ready ({condition(node, 'Ready').get('message', 'no status')})."
    for name, version in subject.reports.items():
        running = node["status"]["nodeInfo"][name]
        if not versions.matches(running.rpartition("/")[2], version):
            return f"it runs {running} instead of {version}."
    labels, offered = node["metadata"].get("labels", {}), nodes.offers(node)
    if subject.exact and labels.get(MIG_STATE_LABEL, "success") != "success":
        return f"its MIG layout {labels.get(MIG_LABEL)} is {labels[MIG_STATE_LABEL]}. See its MIG manager's log."
    unwanted = dict.fromkeys(filter(is_gpu_resource, offered), 0) if subject.exact else {}
    for resource, count in {**unwanted, **subject.offers}.items():
        has = offered.get(resource, 0)
        if has < count or (has > count and resource in unwanted):
            return f"it offers {has} {resource} instead of {count}."
    missing = sorted(set(subject.attachments) - view.attachments)
    return f"its network {missing[0]} has no attachment definition. See the operator's log." if missing else None
