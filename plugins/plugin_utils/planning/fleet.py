"""What the planner works from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ...module_utils.errors import Refusal
from ...module_utils.survey import Survey
from ..cluster.state import ClusterState
from .inventory import Member
from .settings import Settings

INVENTORY = "inventory"
# Each is a host, or INVENTORY, and a cause with its fix.
Findings = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Fleet:
    members: Sequence[Member]
    cluster: ClusterState | None
    # Whether the members are only some hosts of a cluster that is not ours to build.
    adding: bool = False

    @property
    def distribution(self) -> str:
        return str(self.settings["gpufleet_distribution"])

    @property
    def control_planes(self) -> list[Member]:
        return [member for member in self.members if member.control_plane]

    @property
    def leader(self) -> Member:
        return (self.control_planes or self.members)[0]

    @property
    def settings(self) -> Settings:
        return self.leader.settings

    @property
    def surveyed(self) -> list[tuple[Member, Survey]]:
        return [(member, member.survey) for member in self.members if member.survey]

    @property
    def surveyed_nodes(self) -> list[tuple[Member, Survey]]:
        return [(member, survey) for member, survey in self.surveyed if member.is_node]


def refusal(check: Callable[..., object], *arguments: object) -> list[str]:
    try:
        check(*arguments)
    except Refusal as problem:
        return [str(problem)]
    return []
