"""The container runtime, the kubelet, and the pods that users run."""

from collections.abc import Iterator

from ...module_utils import versions
from .. import report
from ..cluster import fitness, pods
from ..cluster.api import Object
from ..data import dig
from ..devices import plugin_config
from ..planning import compatibility
from ..upgrading import progress
from .case import Case
from .rules import WARNING, Texts, rule

UNLIMITED = ("infinity", str(2**64 - 1))


@rule("runtime")
def runtime_config(case: Case) -> Texts:
    """The config is malformed, mixes versions, repeats a flag of Docker's unit, or replaces all of RKE2's."""
    yield from (problem.replace("; nothing was changed", "") for problem in case["runtime.problems"] or [])
    if not case["runtime.active"]:
        for path in case["runtime.frozen_templates"] or []:
            yield f"{path} replaces all of the distribution's containerd config. Remove it."


@rule("runtime")
def runtime_running(case: Case) -> Texts:
    """The runtime does not run."""
    if case["runtime"] and not case["runtime.active"]:
        unit, said = case["runtime.unit"], case["runtime.error"]
        yield f"{unit} is not running{f': {said}' * bool(said)}. See `journalctl -u {unit}`, and start it."


@rule("runtime")
def cri_enabled(case: Case) -> Texts:
    """containerd's CRI plugin is disabled, or failed to load."""
    states = case["runtime.cri"]
    if case.survey.membership and states is not None and (not states or "error" in states):
        yield f"containerd's CRI plugin {'failed to load' if states else 'is disabled'}. " + (
            "See `journalctl -u containerd`." if states else "Take it out of disabled_plugins, and restart containerd."
        )


@rule("runtime")
def nvidia_runtime(case: Case) -> Texts:
    """The runtime lacks `nvidia`, CDI or the default runtime that the cluster's plugin needs."""
    handlers = case["runtime.handlers"]
    stack = case.gpu_stack
    fix = "Run upgrade, or `nvidia-ctk runtime configure` and a restart."
    if not case.gpu or handlers is None or (case.survey.membership and not stack):
        return
    if not any(name.startswith("nvidia") for name in handlers) and not dig(
        case.cluster and case.cluster.gpu_policy, "spec.cdi.nriPluginEnabled"
    ):
        yield f"{case['runtime.kind']} has no nvidia runtime; another tool may have rewritten its config. {fix}"
    elif stack and stack.by_cdi and not case["runtime.cdi"] and not case.survey.has_legacy_driver:
        yield f"{stack.title} hands GPUs over by CDI, which containerd has off. Set enable_cdi, and restart containerd."
    elif (
        stack
        and stack.agents
        and not stack.is_operator
        and stack.needs_default_runtime
        and not case["runtime.default"].startswith("nvidia")
    ):
        yield (
            f"{stack.title} runs under {case['runtime.default']}, where it finds no GPU. "
            "Make nvidia the default runtime, or give the plugin a RuntimeClass."
        )


@rule("runtime")
def cgroup_drivers(case: Case) -> Texts:
    """A runtime uses another cgroup driver than the kubelet."""
    wanted = case["kubelet.cgroup_driver"]
    for name, by_systemd in (case["runtime.handlers"] or {}).items():
        if (
            wanted
            and by_systemd is not None
            and name in ("nvidia", case["runtime.default"])
            and by_systemd != (wanted == "systemd")
        ):
            yield (
                f"the kubelet uses {wanted} cgroups and the runtime {name} does not. "
                f"Set SystemdCgroup = {str(not by_systemd).lower()} for it, and restart containerd."
            )


@rule("runtime", WARNING)
def one_cri_section(case: Case) -> Texts:
    """Before containerd 2, an imported CRI section replaces the main file's whole; this one lacks some of it."""
    files = case["runtime.cri_files"] or []
    if files[1:] and versions.within(case.survey.versions.get("containerd", "2"), "..1"):
        yield f"the CRI section of {files[-1]} erases settings of {files[0]}. Copy them into it."


@rule("runtime", WARNING)
def locked_memory(case: Case) -> Texts:
    """Pods on an RDMA node may lock little memory."""
    if case.rdma and case["runtime"] and case["runtime.locked_memory"] not in UNLIMITED:
        yield (
            f"{case['runtime.unit']} lets pods lock only {case['runtime.locked_memory']} bytes. "
            "Set LimitMEMLOCK=infinity in its unit."
        )


@rule("kubelet")
def kubelet_running(case: Case) -> Texts:
    """The kubelet does not run, or the host is not in the cluster."""
    if not case.survey.membership:
        yield "it has not joined the cluster. Run site or add_gpu_node."
    elif not case["kubelet.running"]:
        said = case["kubelet.error"]
        yield f"the kubelet is not running{f': {said}' * bool(said)}. See `journalctl -u kubelet`, and start it."
    elif case.cluster and not case.node:
        yield "its kubelet runs, but the cluster has no such Node. Check the kubeconfig, and `journalctl -u kubelet`."


@rule("kubelet")
def node_ready(case: Case) -> Texts:
    """The Node is not Ready, or is short of disk, memory or process ids."""
    return fitness.node_faults(case.node) if case.node else []


@rule("kubelet", WARNING)
def in_service(case: Case) -> Texts:
    """The Node is cordoned, perhaps by an upgrade that has not finished."""
    for owed in progress.unfinished(case.node):
        yield f"it has yet to {owed.rstrip('.')}. Run upgrade."
    if progress.stage_of(case.node) in (progress.WAITING, progress.FUNCTIONS):
        yield "a run that did not finish has left it cordoned. Run site."
    elif dig(case.node, "spec.unschedulable"):
        yield f"it is cordoned, so no pod lands there. Run `kubectl uncordon {case.name}` when it is fit."


@rule("kubelet", WARNING)
def version_set(case: Case) -> Texts:
    """Its versions do not go together."""
    found = {role: version for role, version in case.survey.versions.items() if case.survey.membership == "kubeadm"}
    return compatibility.check({**found, "cgroup": str(case.survey.cgroup_version)})[0]


@rule("workloads", WARNING)
def admission_errors(case: Case) -> Texts:
    """Pods were readmitted after a reboot before the device plugin had registered."""
    failed = [pods.name(pod) for pod in case.pods if pod["status"].get("reason") == "UnexpectedAdmissionError"]
    if failed:
        yield f"{report.listing(failed)} ended in UnexpectedAdmissionError. Delete them, and drain before a reboot."


def _rdma_containers(case: Case) -> Iterator[tuple[Object, Object]]:
    for pod in case.pods:
        if pod["status"].get("phase") == "Running":
            for container in pod["spec"]["containers"]:
                if any(name.startswith("rdma/") for name in dig(container, "resources.limits", {})):
                    yield pod, container


@rule("workloads", WARNING)
def shared_memory(case: Case) -> Texts:
    """A pod with GPUs and RDMA has only the default 64 MB of `/dev/shm`."""
    for pod, container in _rdma_containers(case):
        has_room = pod["spec"].get("hostIPC") or any(
            one["mountPath"].rstrip("/") == "/dev/shm" for one in container.get("volumeMounts", [])
        )
        if not has_room and any(map(plugin_config.is_gpu_resource, pods.limits(pod))):
            yield (
                f"{pods.name(pod)} has 64 MB of /dev/shm, too little for NCCL. "
                "Mount an emptyDir with medium: Memory there."
            )


@rule("workloads", WARNING)
def fixed_gid_index(case: Case) -> Texts:
    """A pod on a secondary network fixes its GID index, which differs from pod to pod."""
    for pod, container in _rdma_containers(case):
        if pods.networks(pod) and any(one["name"] == "NCCL_IB_GID_INDEX" for one in container.get("env", [])):
            yield f"{pods.name(pod)} sets NCCL_IB_GID_INDEX. Remove it, and NCCL finds the right one."
