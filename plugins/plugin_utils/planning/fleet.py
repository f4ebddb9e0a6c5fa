"""What the planner works from."""

import ipaddress
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from ...module_utils.errors import Refusal
from ...module_utils.survey import Survey
from ..cluster.kubeconfig import is_own_endpoint
from ..cluster.state import ClusterState
from .inventory import Member
from .settings import Settings

INVENTORY = "inventory"
SUBNETS = ("kubeadm_pod_subnet", "kubeadm_service_subnet")
SHARED_ADDRESSES = ("kube_vip_address", "kubeadm_load_balancer_address")
# Each is a host, or INVENTORY, and a cause with its fix.
Findings = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Fleet:
    members: Sequence[Member]
    cluster: ClusterState | None
    # Whether the members are only some hosts of a cluster that is not ours to build.
    adding: bool = False
    upgrading: bool = False

    @property
    def distribution(self) -> str:
        return str(self.settings["gpufleet_distribution"])

    @cached_property
    def control_planes(self) -> list[Member]:
        return [member for member in self.members if member.control_plane]

    @cached_property
    def leader(self) -> Member:
        """A control plane that this run has reached, and that has the cluster if any has."""
        return min(self.control_planes or self.members[:1], key=_rank)

    @property
    def has_own_endpoint(self) -> bool:
        named = "kubeadm_control_plane_endpoint" in self.settings.given
        return not named and (not self.cluster or is_own_endpoint(self.cluster.identity.endpoint))

    @property
    def shared_address(self) -> str | None:
        return next(filter(None, (self.settings[name] for name in SHARED_ADDRESSES)), None)

    @cached_property
    def subnets(self) -> dict[str, ipaddress.IPv4Network]:
        """By variable, those that are well formed."""
        found = {}
        if not self.adding:
            for name in SUBNETS:
                with suppress(ValueError):
                    found[name] = ipaddress.IPv4Network(self.settings[name])
        return found

    @property
    def settings(self) -> Settings:
        return self.leader.settings

    @cached_property
    def surveyed(self) -> list[tuple[Member, Survey]]:
        return [(member, member.survey) for member in self.members if member.survey]

    @cached_property
    def surveyed_nodes(self) -> list[tuple[Member, Survey]]:
        return [(member, survey) for member, survey in self.surveyed if member.is_node]


def _rank(member: Member) -> tuple[bool, ...]:
    survey = member.survey
    if not survey:
        return True, not member.has_credentials
    return False, not survey.built_cluster, not survey.unfinished_init


def refusal(check: Callable[..., object], *arguments: object) -> list[str]:
    try:
        check(*arguments)
    except Refusal as problem:
        return [str(problem)]
    return []
