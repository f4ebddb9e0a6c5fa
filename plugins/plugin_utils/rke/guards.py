"""Everything that `rke up --update-only` would do besides adding or removing our nodes. Nothing here does I/O."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from .. import report
from ..cluster.api import Object, holds
from ..cluster.nodes import HOSTNAME_LABEL
from ..data import dig

# As `rke_cluster.summarize` makes it: a `config`, an `authority` and `certificates`.
Half = Mapping[str, Any]
APPLY = "Undo that, or apply it with `rke up` at a quiet time."


@dataclass(frozen=True)
class Evidence:
    path: str
    typed: Mapping[str, Any]
    state: Mapping[str, Half]
    # The cluster's own copy of the state, which RKE saves whenever it has applied one.
    saved: Mapping[str, Half]
    wanted: Half
    nodes: Sequence[Object]
    # The addresses that this run adds or removes.
    ours: Set[str]


def differences(before: Any, after: Any, path: str = "") -> Iterator[str]:
    """The paths that differ, but never their values, which may be secret. RKE leaves out what is empty."""
    if isinstance(before or {}, Mapping) and isinstance(after or {}, Mapping):
        for key in sorted({*(before or {}), *(after or {})}):
            yield from differences(dig(before, [key]), dig(after, [key]), f"{path}.{key}".lstrip("."))
    elif before != after:
        yield path


def _others(half: Half, ours: Set[str]) -> dict[str, Any]:
    nodes = half["config"].get("nodes", [])
    return {node["address"]: {**node, "role": sorted(node["role"])} for node in nodes if node["address"] not in ours}


def _settings(half: Half) -> dict[str, Any]:
    """The upgrade strategy only steers rke's own run, and reaches no host."""
    return {**half["config"], "nodes": None, "upgradeStrategy": None}


def _reissued(before: Half, after: Half) -> list[str]:
    """Every run of rke makes a new certificate for the administrator."""
    old, new = before["certificates"], after["certificates"]
    return sorted(name for name in set(old) & set(new) - {"kube-admin"} if old[name] != new[name])


def is_stale(state: Mapping[str, Half], saved: Mapping[str, Half], ours: Set[str]) -> bool:
    mine, theirs = state["current"], saved["current"]
    return bool(
        state["desired"]["authority"] != theirs["authority"]
        or _reissued(mine, theirs)
        or any(differences(_settings(mine), _settings(theirs)))
        or any(differences(_others(mine, ours), _others(theirs, ours)))
    )


def unsupported(path: str, typed: Mapping[str, Any], current: Half) -> Iterator[str]:
    applied = current["config"]
    if not current["has_authority_key"]:
        yield "the cluster has custom certificates, and rke cannot work without them. Add or remove this node with rke."
    if typed.get("rotate_certificates") is not None:
        yield f"{path} has rotate_certificates, so rke would rotate them all instead. Remove that key."
    if dig(applied, "cloudProvider.name"):
        yield f"{path} has a cloud_provider, which must register each Node itself. Add or remove this node with rke."
    if dig(applied, "services.kubelet.extraArgs.cloud-provider"):
        cause = f"{path} gives the kubelet a cloud-provider, which must register each Node itself."
        yield f"{cause} Add or remove this node with rke."
    if applied.get("prefixPath", "/") != "/":
        yield f"{path} has a prefix_path, which is not supported. Add or remove this node with rke."


def review(evidence: Evidence) -> list[str]:
    problems = [*_node_list(evidence), *_pending_edits(evidence)]
    reissued = _reissued(evidence.state["current"], evidence.wanted)
    if reissued and not problems:
        problems.append(f"rke would reissue {report.listing(reissued)}, and restart what uses them. {APPLY}")
    # rke upgrades each old node that has a container missing or different, and no state shows that beforehand.
    if dig(evidence.wanted["config"], "upgradeStrategy.drain"):
        problems.append(
            f"{evidence.path} has upgrade_strategy.drain on, so rke may drain old nodes and end their jobs. "
            "Set it to false for this run; that edit needs no `rke up`."
        )
    return problems + list(_live_nodes(evidence))


def _node_list(evidence: Evidence) -> Iterator[str]:
    applied, wanted = (_others(half, evidence.ours) for half in (evidence.saved["current"], evidence.wanted))
    path = evidence.path
    for address in {**applied, **wanted}:
        if address not in wanted:
            yield f"{address} is missing from {path}, so rke would delete it undrained. Put it back or use remove_node."
        elif address not in applied:
            yield f"{address} is in {path} but not in the cluster's state. Comment it out, or add it in this run."
        elif changed := list(differences(applied[address], wanted[address])):
            yield f"{address} in {path} has another {report.listing(changed)} than was applied. {APPLY}"


def _pending_edits(evidence: Evidence) -> Iterator[str]:
    applied = _settings(evidence.saved["desired"])
    wanted = _settings(evidence.wanted)
    changed = list(differences(applied, wanted))
    if "kubernetesVersion" in changed:
        source = evidence.path if evidence.typed.get("kubernetes_version") else "this rke's default"
        yield (
            f"the cluster runs {applied['kubernetesVersion']}, but {source} is at {wanted['kubernetesVersion']}. "
            f"Set kubernetes_version: {applied['kubernetesVersion']}, and use the rke that last ran."
        )
    elif changed:
        yield (
            f"{evidence.path}, as this rke reads it, differs from what was applied in {report.listing(changed)}. "
            f"{APPLY} If you edited nothing, use the rke that last ran."
        )


def _live_nodes(evidence: Evidence) -> Iterator[str]:
    live = {node["metadata"]["labels"].get(HOSTNAME_LABEL, "").lower(): node for node in evidence.nodes}
    halves = (evidence.saved["current"], evidence.wanted)
    known = {node["hostnameOverride"] for half in halves for node in half["config"]["nodes"]}
    for name in (node["hostnameOverride"] for node in _others(evidence.saved["current"], evidence.ours).values()):
        if name not in live or not holds(live[name], "Ready"):
            state = "is not Ready" if name in live else "has no Node"
            yield f"{name} {state}, and rke would work on it or fail. Repair it, or use remove_node."
    for name in sorted(set(live) - known):
        yield f"the Node {name} is in neither {evidence.path} nor its state. Check rke_config, or delete that Node."
