"""From a run's plan and surveys to the nodes that are to be proven, and their proof."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...module_utils import health
from ..devices.plugin_config import GPU
from ..devices.rdma_stack import LivePools
from ..planning.inventory import survey_of
from . import proof
from .api import Api
from .proof import Subject


def of(host: str, plan: Mapping[str, Any], variables: Mapping[str, Any], *, changed: bool, pending: bool) -> Subject:
    entry, survey = plan["hosts"][host], survey_of(variables)
    runtime_class = "nvidia" if survey.has_legacy_driver and plan["gpus_by_cdi"] else plan["runtime_class"]
    return Subject(
        host=host,
        node=entry["node_name"],
        survey=survey,
        gpu=entry["gpu"],
        rdma=entry["rdma"],
        changed=changed or not entry["joined"],
        pending=pending,
        runtime_class=runtime_class if entry["gpu"] else None,
        gpu_offers=entry["gpus"]["offers"] if entry["gpus"]["exact"] else {GPU: len(survey.gpus)},
        exact=entry["gpus"]["exact"],
    )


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
    variables, pools = plan["variables"], LivePools(api) if any(one.rdma for one in subjects) else None
    for subject in subjects:
        node = nodes.get(subject.node, {})
        proof.expect(subject, node, pools.on(node) if pools else [])
        if subject.gpu and not subject.pending and plan["hosts"][subject.host]["host_driver"]:
            subject.faults += health.gpu_faults(subject.survey)
    images = proof.Images(*(variables[f"gpufleet_proof_{kind}image"] for kind in ("", "legacy_", "plain_")))
    prover = proof.Prover(api, images, check_mode=check_mode, progress=progress, nodes_only=nodes_only)
    return prover.run(subjects, variables["gpufleet_proof_timeout"], plan["plugin_namespaces"]) if subjects else []
