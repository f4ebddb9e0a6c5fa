"""Whose turn it is: control planes singly, then a canary of each hardware kind, then batches.

Idle nodes go first, and those that were out of service last.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...module_utils.errors import Refusal


@dataclass(frozen=True)
class Candidate:
    host: str
    kind: str
    control_plane: bool = False
    jobs: int = 0
    # Whether an upgrade has it cordoned already.
    closed: bool = False
    # Whether it was sick or cordoned before the roll. Its failure would say nothing about the upgrade.
    late: bool = False


def batch_size(wanted: object, workers: int) -> int:
    found = re.fullmatch(r"([1-9]\d{0,5})|([1-9]\d?|100) ?%", str(wanted).strip())
    if not found:
        raise Refusal(f'gpufleet_upgrade_batch is {wanted!r}. Write a count like 4, or a share like "25%".')
    return int(found[1]) if found[1] else max(1, workers * int(found[2]) // 100)


def choose(candidates: Sequence[Candidate], proven_kinds: Collection[str], size: int) -> list[Candidate]:
    """Those that may be cordoned now."""
    ranked = sorted(candidates, key=lambda one: (one.late, not one.closed, one.jobs))
    control_planes = [one for one in ranked if one.control_plane]
    if control_planes:
        # A second one is never taken out while the first is.
        return ([one for one in control_planes if one.closed] or control_planes)[:1]
    ranked = [one for one in ranked if not one.late] or ranked
    closed = [one for one in ranked if one.closed]
    free = [one for one in ranked if not one.closed]
    taken = {*proven_kinds, *(one.kind for one in closed)}
    canaries: dict[str, Candidate] = {}
    for one in free:
        if one.kind not in taken:
            canaries.setdefault(one.kind, one)
    followers = [one for one in free if one.kind in proven_kinds]
    idle = [one for one in canaries.values() if not one.jobs] or [one for one in followers if not one.jobs]
    has_work = any(not one.jobs for one in closed)
    # A busy node is cordoned only when there is nothing else to do, and a canary's batch takes no follower.
    if has_work and any(one.kind not in proven_kinds for one in closed):
        idle = [one for one in idle if one.kind not in proven_kinds]
    return closed + (idle or ([] if has_work else [*canaries.values(), *followers]))[: max(size - len(closed), 0)]


def forecast(candidates: Sequence[Candidate], size: int) -> dict[str, str]:
    """Each host's batch, if no job starts or ends meanwhile."""
    left, proven, batches, number = list(candidates), set[str](), {}, 0
    while left:
        batch, number = choose(left, proven, size), number + 1
        for one in batch:
            is_canary = not one.control_plane and not one.late and one.kind not in proven
            batches[one.host] = f"{number} (canary)" if is_canary else str(number)
        proven.update(one.kind for one in batch if not one.control_plane)
        left = [one for one in left if one.host not in batches]
    return batches
