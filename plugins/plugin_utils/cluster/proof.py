"""Waits until every node offers what its hardware should give, and runs the proof pods."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ...module_utils import versions
from ..data import dig
from ..devices import sriov
from ..devices.plugin_config import is_gpu_resource
from ..devices.rdma_stack import LivePools
from ..devices.sharing import MIG_LABEL, MIG_STATE_LABEL
from . import fitness, nodes, pods, proof_pod, proof_view, records
from .api import Api, Object, holds
from .proof_pod import PODS
from .proof_view import View
from .subjects import PASSED, UNCHANGED, Subject, expect

ATTEMPTS, RETRY_SECONDS = 3, 3
# Looking into a reason costs requests, so it is done only for the last one.
Reason = Callable[[], str]


@dataclass(frozen=True)
class Lack:
    text: str
    # If it is a resource that the node lacks.
    resource: str | None = None


@dataclass(frozen=True)
class Verdict:
    # Of the cluster as a whole. The subjects have their own.
    faults: list[str] = field(default_factory=list)
    # As they were when they were judged.
    nodes: list[Object] = field(default_factory=list)


def prove(
    api: Api,
    subjects: Sequence[Subject],
    plan: Mapping[str, Any],
    progress: Callable[[str], None],
    *,
    check_mode: bool,
    nodes_only: bool = False,
    addons_changed: bool = False,
) -> Verdict:
    """Fills in each subject's outcome or faults."""
    nodes = {node["metadata"]["name"]: node for node in api.items("/api/v1/nodes")}
    if not subjects:
        return Verdict(nodes=list(nodes.values()))
    pools = LivePools(api) if any(one.rdma for one in subjects) else None
    for subject in subjects:
        node = nodes.get(subject.node, {})
        expect(subject, node, pools.on(node) if pools else [])
    seconds = plan["variables"]["gpufleet_proof_timeout"]
    closed = [nodes[one.node] for one in subjects if dig(nodes, [one.node, "spec", "unschedulable"])]
    if any(map(sriov.wanted_counts, closed)):
        # The SR-IOV operator may reboot them.
        seconds += plan["variables"]["gpufleet_reboot_timeout"]
        api.patience = max(api.patience, seconds)
    prover = Prover(api, plan, progress, seconds, check_mode=check_mode, nodes_only=nodes_only, rolling=addons_changed)
    verdict = prover.run(subjects)
    if not nodes_only:
        members = {name for subject in subjects for name in subject.survey.etcd_members}
        verdict.faults.extend(fitness.etcd_faults(members, verdict.nodes))
    return verdict


@dataclass
class Prover:
    api: Api
    plan: Mapping[str, Any]
    progress: Callable[[str], None]
    seconds: int
    check_mode: bool
    # While nodes are cordoned, the cluster's own pods may have nowhere to run.
    nodes_only: bool
    # Whether a rollout of ours may be passing over nodes that this run does not prove.
    rolling: bool

    def run(self, subjects: Sequence[Subject]) -> Verdict:
        """A subject that has passed is looked at until the last has, so all are sound at one and the same moment."""
        seconds = self.seconds
        last_step = last_word = time.monotonic()
        fewest_leaving = math.inf
        self._remove_pods()
        try:
            while True:
                began, view = time.monotonic(), View(self.api, self.plan["plugin_namespaces"])
                due = [subject for subject in subjects if not subject.pending and not subject.faults]
                waiting = [(subject, reason) for subject in due if (reason := self._advance(subject, view))]
                core = [] if self.nodes_only else fitness.core_faults(self.api, list(view.nodes.values()), view.system)
                shared: list[Reason] = [partial(fault.explained, self.api) for fault in core if not fault.lasting]
                if not self.nodes_only:
                    shared += self._unplaced_agents(view) + self._bystanders(subjects, view)
                now = time.monotonic()
                # A rollout takes a few nodes at a time, so the limit holds for each of its steps.
                if view.leaving_count < fewest_leaving:
                    fewest_leaving, last_step = view.leaving_count, now
                if not (waiting or shared) or now - last_step > seconds:
                    for subject, reason in waiting:
                        subject.faults.append(f"after {seconds} s, {reason()}")
                    faults = [fault.text for fault in core if fault.lasting]
                    faults += [f"after {seconds} s, {reason()}" for reason in shared]
                    return Verdict(faults, list(view.nodes.values()))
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

    def _unplaced_agents(self, view: View) -> list[Reason]:
        if all(node["spec"].get("unschedulable") for node in view.nodes.values()):
            return []
        return [self._explain(pod) for pod in view.agents[None] if pods.is_unready(pod) and pods.is_workload(pod)]

    def _bystanders(self, subjects: Sequence[Subject], view: View) -> list[Reason]:
        """A release reaches the nodes outside --limit too. The first of them that is not through it yet."""
        self.rolling |= view.leaving_count > 0 and not self.plan["adding"]
        if not self.rolling or self.check_mode:
            return []
        for name in sorted(view.nodes.keys() - {subject.node for subject in subjects}):
            node = view.nodes[name]
            if holds(node, "Ready") and not node["spec"].get("unschedulable"):
                reason = self._bystander(name, view)
                if reason:
                    return [reason]
        return []

    def _bystander(self, name: str, view: View) -> Reason | None:
        node = view.nodes[name]
        unready = [pod for pod in view.agents[name] if proof_view.is_of_device_stack(pod) and pods.is_unready(pod)]
        if unready:
            return self._explain(unready[0])
        if view.leaving[name]:
            return self._explain_rollout(view.leaving[name][0], view)
        has_gpus = (records.Record.on(node) or records.Record()).gpus
        if has_gpus and not any(map(is_gpu_resource, nodes.offers(node))):
            return lambda: f"{name}, which is outside this run, offers no GPU since the add-ons changed. Run doctor."
        return None

    def _explain_rollout(self, leaving: Object, view: View) -> Reason:
        def reason() -> str:
            blocker = view.blocker(leaving)
            cause = f"The rollout stands at {pods.explain(self.api, blocker)}" if blocker else "See its DaemonSet."
            return f"pod {pods.name(leaving)} has not been replaced by its new version yet. {cause}"

        return reason

    def _advance(self, subject: Subject, view: View) -> Reason | None:
        """What the subject still waits for, if anything."""
        node = view.nodes.get(subject.node)
        if not node:
            return lambda: "it is not registered. See `journalctl -u kubelet` on it."
        agents = view.agents[subject.node]
        unready = next(filter(pods.is_unready, agents), None)
        lack = _lack(subject, node, view)
        if lack:
            return lambda: f"{lack.text} {self._suspects(lack, agents, unready)}".rstrip()
        if unready:
            return self._explain(unready)
        if view.leaving[subject.node]:
            return self._explain_rollout(view.leaving[subject.node][0], view)
        receipt = subject.receipt(view.templates(subject.node))
        if subject.judged == receipt:
            return None
        if not subject.changed and dig(node, ["metadata", "annotations", records.PROOF]) == receipt:
            subject.decide(UNCHANGED, receipt)
        elif self.check_mode:
            subject.decide("not run: check mode", receipt)
        else:
            return self._advance_pod(subject, view, receipt)
        return None

    def _suspects(self, lack: Lack, agents: Sequence[Object], unready: Object | None) -> str:
        if unready:
            return pods.explain(self.api, unready)
        if not lack.resource:
            return ""
        is_rdma = not is_gpu_resource(lack.resource)
        plugins = [pod for pod in agents if proof_view.is_plugin(pod) and proof_view.is_rdma_plugin(pod) == is_rdma]
        if plugins:
            return f"These plugin pods run, so see their logs: {', '.join(map(pods.name, plugins))}."
        troubles = pods.troubles(self.api, "network-operator" if is_rdma else "gpu-operator")
        cause = "No device plugin pod is on it; see the plugin's DaemonSet or its operator's log."
        return " ".join([cause, *troubles[:2]])

    def _advance_pod(self, subject: Subject, view: View, receipt: str) -> Reason | None:
        if not subject.pod:
            if subject.gpu and not self._has_free_gpu(subject):
                subject.decide("not run: all its GPUs are in use", receipt)
                return None
            if time.monotonic() >= subject.not_before:
                self._start_pod(subject, view)
            return lambda: "its proof pod has not started."
        pod = view.proof_pods.get(subject.pod)
        if pod and not pods.has_ended(pod):
            return self._explain(pod)
        subject.pod = None
        if view.restarts(subject.node) != subject.restarts:
            return lambda: "its device plugin restarted while its proof pod ran. See the plugin's log."
        failure = self._judge(subject, pod) if pod else "its proof pod was deleted."
        if not failure:
            self.api.patch(f"/api/v1/nodes/{subject.node}", {"metadata": {"annotations": {records.PROOF: receipt}}})
            subject.decide(PASSED, receipt)
            return None
        # The kubelet turns a pod away while its Node still shows the devices of a plugin that has gone.
        was_turned_away = pod and pod["status"].get("reason") == "UnexpectedAdmissionError"
        if not was_turned_away:
            subject.failed_pods += 1
        if subject.failed_pods >= ATTEMPTS:
            subject.faults.append(failure)
            return None
        # A plugin that is restarting fails pods for a moment.
        subject.not_before = time.monotonic() + RETRY_SECONDS
        return lambda: failure

    def _start_pod(self, subject: Subject, view: View) -> None:
        limits = dict.fromkeys(subject.requests, 1)
        definition = proof_pod.definition(subject.node, self._image(subject), limits, subject.runtime_class)
        subject.pod = self.api.create(PODS, definition)["metadata"]["name"]
        subject.restarts = view.restarts(subject.node)
        subject.attempts += 1

    def _image(self, subject: Subject) -> str:
        variables = self.plan["variables"]
        if not subject.gpu:
            return str(variables["gpufleet_proof_plain_image"])
        if subject.survey.has_legacy_driver:
            return str(variables["gpufleet_proof_legacy_image"])
        return str(variables["gpufleet_proof_image"])

    def _judge(self, subject: Subject, pod: Object) -> str | None:
        if pod["status"]["phase"] == "Failed":
            return pods.explain(self.api, pod)
        shortfall = proof_pod.shortfall(
            pods.log(self.api, pod), gpus=int(subject.gpu), verbs_devices=subject.verbs_devices
        )
        return shortfall and f"pod {pods.name(pod)} {shortfall}."

    def _has_free_gpu(self, subject: Subject) -> bool:
        """An earlier proof pod holds its GPU for some seconds after it has ended, and then gives it back."""
        selectors = {
            "fieldSelector": f"spec.nodeName={subject.node},{pods.UNFINISHED}",
            "labelSelector": f"!{proof_pod.LABEL}",
        }
        resource = subject.requests[0]
        in_use = sum(pods.limits(pod)[resource] for pod in self.api.items("/api/v1/pods", **selectors))
        return in_use < subject.offers[resource]


def _lack(subject: Subject, node: Object, view: View) -> Lack | None:
    fault = next(iter(fitness.node_faults(node)), None) or sriov.lack(node, view.sriov_states.get(subject.node))
    if fault:
        return Lack(fault)
    for name, version in subject.reports.items():
        running = node["status"]["nodeInfo"][name]
        if not versions.matches(running.rpartition("/")[2], version):
            return Lack(f"it runs {running} instead of {version}.")
    labels, offered = node["metadata"].get("labels", {}), nodes.offers(node)
    if subject.exact and labels.get(MIG_STATE_LABEL, "success") != "success":
        return Lack(f"its MIG layout {labels.get(MIG_LABEL)} is {labels[MIG_STATE_LABEL]}. See its MIG manager's log.")
    unwanted = dict.fromkeys(filter(is_gpu_resource, offered), 0) if subject.exact else {}
    for resource, count in {**unwanted, **subject.offers}.items():
        has = offered.get(resource, 0)
        if has < count or (has > count and resource in (*unwanted, *subject.function_resources)):
            return Lack(f"it offers {has} {resource} instead of {count}.", resource)
    missing = sorted(set(subject.attachments) - view.attachments)
    if missing:
        return Lack(f"its network {missing[0]} has no attachment definition. See the operator's log.")
    return None
