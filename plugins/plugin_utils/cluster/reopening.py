"""Ends a run: lifts our cordons where that is right, and names those that stay."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..upgrading import progress
from . import admission, cordons
from .api import Api, Object
from .subjects import Subject


@dataclass
class Reopening:
    opened: list[str] = field(default_factory=list)
    # By Node, why one that this run has not looked at is cordoned.
    others: dict[str, list[str]] = field(default_factory=dict)


def settle(api: Api, subjects: Sequence[Subject], nodes: Sequence[Object], *, check_mode: bool) -> Reopening:
    """A subject that has to stay cordoned gets that as a fault."""
    by_node = {subject.node: subject for subject in subjects}
    outcome = Reopening()
    for node in nodes:
        name = node["metadata"]["name"]
        if name in by_node:
            if _reopen(api, by_node[name], node, check_mode=check_mode):
                outcome.opened.append(name)
        elif cause := _why_closed(node):
            outcome.others[name] = [cause]
    return outcome


def _reopen(api: Api, subject: Subject, node: Object, *, check_mode: bool) -> bool:
    """One whose upgrade is half done stays, and is listed with the pending changes."""
    stage, is_new = progress.stage_of(node), admission.is_held(node)
    needs_proof = is_new or stage == progress.FUNCTIONS
    if needs_proof and not subject.is_proven:
        if not check_mode:
            subject.faults.append("it stays cordoned until a run has proven it.")
        return False
    is_ours = stage in (progress.WAITING, progress.FUNCTIONS)
    if is_ours and not check_mode:
        progress.reopen(api, subject.node)
    if is_new and not check_mode:
        admission.advance(api, subject.node, admission.OPEN)
    return is_ours or is_new


def _why_closed(node: Object) -> str | None:
    if progress.is_half_done(node):
        return "it is cordoned, since its upgrade is not finished. Run upgrade for it."
    if admission.is_held(node):
        return "it is cordoned until it is proven. Run add_gpu_node for it."
    if progress.Progress.on(node):
        return "a run that did not finish has left it cordoned. Run upgrade for it."
    if cordons.is_marked(node):
        return f"a run of rke that did not finish has left it the taint {cordons.TAINT}. Run add_gpu_node."
    return None
