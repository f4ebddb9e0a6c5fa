"""Changes of version that no cluster survives."""

from ...module_utils import catalog, versions
from ..data import dig
from ..upgrading import order
from .fleet import INVENTORY, Findings, Fleet, refusal

# The minor versions that a kubelet may be behind its API server.
MAX_SKEW = 3


def _kubelets(fleet: Fleet, *, control_planes: bool) -> dict[str, str]:
    nodes = fleet.cluster.nodes.items() if fleet.cluster else []
    found = {
        name: dig(node.resource, "status.nodeInfo.kubeletVersion")
        for name, node in nodes
        if node.is_control_plane or not control_planes
    }
    return {name: versions.upstream(version) for name, version in found.items() if version}


def control_plane_lags(fleet: Fleet) -> bool:
    running = [fleet.cluster.version, *_kubelets(fleet, control_planes=True).values()] if fleet.cluster else []
    return not all(versions.matches(version, fleet.settings["kubeadm_version"]) for version in running)


def kubernetes(fleet: Fleet) -> Findings:
    wanted = fleet.settings["kubeadm_version"]
    if not fleet.cluster or not wanted or not control_plane_lags(fleet):
        return
    servers = _kubelets(fleet, control_planes=True)
    oldest, *_between, newest = sorted([fleet.cluster.version] * 2 + list(servers.values()), key=versions.numbers)
    keep = f'Set kubeadm_version: "{versions.series(newest)}", or leave it out.'
    major, minor = versions.numbers(oldest)[:2]
    if fleet.adding:
        yield (
            INVENTORY,
            f"the cluster runs Kubernetes {newest}, and only the tool that built it can change that. {keep}",
        )
    elif not versions.within(newest, f"..{wanted}"):
        yield INVENTORY, f"the cluster runs Kubernetes {newest}, which is never downgraded. {keep}"
    elif not versions.within(wanted, f"..{major}.{minor + 1}"):
        fix = f'Set kubeadm_version: "{major}.{minor + 1}" and run upgrade first.'
        yield INVENTORY, f"the cluster runs Kubernetes {oldest}, and no minor version may be skipped. {fix}"
    elif fleet.upgrading:
        reached = {member.node_name for member, _survey in fleet.surveyed}
        for name in servers:
            if name not in reached and not versions.matches(servers[name], wanted):
                yield name, f"no node may get Kubernetes {wanted} before this control plane. Include it in the run."


def kubelet_skew(fleet: Fleet) -> Findings:
    """The control planes go first, so it is no help that the same run would upgrade the worker later."""
    wanted = fleet.settings["kubeadm_version"]
    if not fleet.cluster or not wanted or not control_plane_lags(fleet) or any(kubernetes(fleet)):
        return
    for name, version in _kubelets(fleet, control_planes=False).items():
        if versions.numbers(wanted)[1] - versions.numbers(version)[1] > MAX_SKEW:
            cause = f"its kubelet {version} would be more than {MAX_SKEW} minor versions behind Kubernetes {wanted}."
            running = versions.series(fleet.cluster.version)
            yield name, f'{cause} Upgrade it with kubeadm_version: "{running}" first, or use remove_node.'


def operators(fleet: Fleet) -> Findings:
    for addon, lines in catalog.RELEASE_LINES.items():
        wanted = fleet.settings[f"{addon}_version"]
        installed = fleet.cluster and fleet.cluster.addon_versions.get(addon)
        if wanted and installed:
            low, high = sorted(versions.numbers(version)[:2] for version in (wanted, installed))
            skipped = [line for line in lines if low < versions.numbers(line) < high]
            if skipped:
                step = skipped[0 if versions.numbers(installed)[:2] == low else -1]
                fix = f'Set {addon}_version: "{step}" and run upgrade first.'
                yield INVENTORY, f"the cluster has {addon} {installed}, and no release line may be skipped. {fix}"


def batches(fleet: Fleet) -> Findings:
    return ((INVENTORY, problem) for problem in refusal(order.batch_size, fleet.settings["gpufleet_upgrade_batch"], 1))


ALL = (kubernetes, kubelet_skew, operators, batches)
