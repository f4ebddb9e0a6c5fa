"""What is wrong with a node before its upgrade."""

from collections.abc import Mapping
from typing import Any

from ...module_utils import health
from ...module_utils.survey import Survey
from ..cluster import fitness, nodes
from ..cluster.api import Object
from ..cluster.records import Record
from ..devices.plugin_config import GPU, is_gpu_resource
from ..devices.sharing import Sharing
from . import gates, progress


def may_be_mended(node: Object, survey: Survey, entry: Mapping[str, Any]) -> bool:
    """Whether it is out of service for something that an upgrade brings: a driver, a reboot, or the end of the last."""
    lacks_driver = entry["host_driver"] and health.module_faults(survey)
    lacks_stack = entry["rdma"] and health.stack_faults(survey)
    is_unfinished = progress.stage_of(node) not in (None, progress.WAITING) or gates.on(node)
    return bool(lacks_driver or lacks_stack or is_unfinished)


def of_node(node: Object) -> list[str]:
    """What the cluster shows, which may pass by itself."""
    faults = fitness.node_faults(node)
    recorded = len((Record.on(node) or Record()).gpus)
    offered = {name: count for name, count in nodes.offers(node).items() if is_gpu_resource(name)}
    is_divided = Sharing.on(node) is not None or set(offered) - {GPU}
    least = min(recorded, 1) if is_divided else recorded
    if not faults and sum(offered.values()) < least:
        faults.append(f"it offers {sum(offered.values())} GPUs and has {recorded}. Run doctor.")
    return faults
