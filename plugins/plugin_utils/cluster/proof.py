"""Waits until every node offers what its hardware should give, and runs the proof pods."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils import health, versions
from ..data import dig
from ..devices import networks
from ..devices.plugin_config import is_gpu_resource
from ..devices.rdma_stack import LivePools
from ..devices.sharing import MIG_LABEL, MIG_STATE_LABEL
from . import addons, nodes, pods, proof_pod, records, stacks
from .api import Api, Object, condition, holds
from .subjects import PASSED, UNCHANGED, Subject, expect

PODS = f"/api/v1/namespaces/{proof_pod.NAMESPACE}/pods"
ATTEMPTS, RETRY_SECONDS = 3, 3
# Looking into a reason costs requests, so it is done only for the last one.
Reason = Callable[[], str]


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


def prove(
    api: Api,
    subjects: Sequence[Subject],
    plan: Mapping[str, Any],
    progress: Callable[[str], None],
    *,
    check_mode: bool,
    nodes_only: bool = False,
) -> list[str]:
    """Fills in each subject's outcome or faults, and returns the faults of the cluster as a whole."""
    nodes = {node["metadata"]["name"]: node for node in api.items("/api/v1/nodes")}
    variables = plan["variables"]
    pools = LivePools(api) if any(one.rdma for one in subjects) else None
    for subject in subjects:
        node = nodes.get(subject.node, {})
        expect(subject, node, pools.on(node) if pools else [])
        if subject.gpu and not subject.pending and plan["hosts"][subject.host]["host_driver"]:
            subject.faults += health.gpu_faults(subject.survey)
    images = Images(*(variables[f"gpufleet_proof_{kind}image"] for kind in ("", "legacy_", "plain_")))
    prover = Prover(api, images, check_mode=check_mode, progress=progress, nodes_only=nodes_only)
    return prover.run(subjects, variables["gpufleet_proof_timeout"], plan["plugin_namespaces"]) if subjects else []


class Prover:
    def __init__(
        self, api: Api, images: Images, *, check_mode: bool, progress: Callable[[str], None], nodes_only: bool
    ) -> None:
        self.api = api
        self.images = images
        self.check_mode = check_mode
        self.progress = progress
        # While nodes are cordoned, the cluster's own pods may have nowhere to run.
        self.nodes_only = nodes_only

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
                    last_word = now
                    first = f"{waiting[0][0].host}: {waiting[0][1]()}" if waiting else shared[0]()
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
                subject.pod = created["metadata"]["name"]
                subject.attempts += 1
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
