"""The inventory's hosts, as the planner sees them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.survey import Survey
from ..cluster.nodes import CONTROL_PLANE, OPERANDS_LABEL, RDMA_LABEL
from . import settings
from .settings import Settings

GROUPS = ("kube_control_plane", "kube_node", "gpu_nodes", "rdma_nodes", "subnet_managers")
DNS_NAME = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*"
_WORD = r"[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?"
_KEY = rf"(?:[a-z0-9](?:[a-z0-9.-]{{0,251}}[a-z0-9])?/)?{_WORD}"
_TAINT = rf"({_KEY})(?:=({_WORD})?)?:(NoSchedule|PreferNoSchedule|NoExecute)"


@dataclass
class Member:
    name: str
    groups: frozenset[str]
    settings: Settings
    # None for a host that is outside the limit or unreachable.
    survey: Survey | None = None
    ssh_address: str = ""
    ssh_port: str = "22"
    # The name that its Node has, or that RKE will give it.
    known_as: str | None = None
    # The address that its Node has.
    known_at: str | None = None
    # Whether it is a control plane that gave this run its kubeconfig.
    has_credentials: bool = False

    @property
    def node_name(self) -> str:
        return str(self.known_as or self.settings.given.get("kubeadm_node_name", self.name)).lower()

    @property
    def aliases(self) -> set[str]:
        names = [
            self.name,
            self.node_name,
            self.ssh_address,
            self.node_address,
            *(self.survey.addresses if self.survey else []),
        ]
        return {name.lower() for name in names if name}

    @property
    def control_plane(self) -> bool:
        return "kube_control_plane" in self.groups

    @property
    def is_node(self) -> bool:
        """A subnet manager need not be in the cluster."""
        return self.control_plane or "kube_node" in self.groups

    @property
    def gpu(self) -> bool:
        return "gpu_nodes" in self.groups

    @property
    def rdma(self) -> bool:
        return "rdma_nodes" in self.groups

    @property
    def node_address(self) -> str | None:
        """What its Node has, or else that of the default route. IPoIB is taken only if it is asked for."""
        survey = self.survey or Survey()
        if self.settings["kubeadm_node_address"] or self.known_at in survey.addresses:
            return str(self.settings["kubeadm_node_address"] or self.known_at)
        barred = {name for name, link in survey.links.items() if link.is_infiniband}
        ethernet = {address: link for address, link in survey.addresses.items() if link not in barred}
        routed = [address for address, link in ethernet.items() if link == survey.default_interface]
        return next(iter(routed), self.ssh_address if self.ssh_address in ethernet else None)

    def labels(self) -> dict[str, str]:
        labels = {RDMA_LABEL: "true"} if self.rdma else {}
        if self.survey and self.survey.gpus and not self.gpu:
            labels[OPERANDS_LABEL] = "false"
        for key, value in self.settings["gpufleet_node_labels"].items():
            if isinstance(value, float):
                raise Refusal(f"the label {key} in gpufleet_node_labels is the number {value}. Quote it.")
            labels[key] = str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
            if not re.fullmatch(_KEY, key, re.ASCII) or not re.fullmatch(f"({_WORD})?", labels[key], re.ASCII):
                raise Refusal(
                    f"{key}: {value} in gpufleet_node_labels is not a Kubernetes label. "
                    "Use up to 63 letters, digits, dots, hyphens and underscores."
                )
        return labels

    def taints(self) -> list[dict[str, str]]:
        texts = [f"{CONTROL_PLANE}:NoSchedule"] if self.control_plane and "kube_node" not in self.groups else []
        taints = {}
        for text in [*texts, *self.settings["gpufleet_node_taints"]]:
            parts = re.fullmatch(_TAINT, text.strip(), re.ASCII)
            if not parts:
                raise Refusal(f"{text!r} in gpufleet_node_taints is not a taint. Write it like key=value:NoSchedule.")
            taints[parts[1], parts[3]] = {
                "key": parts[1],
                "effect": parts[3],
                **({"value": parts[2]} if parts[2] else {}),
            }
        return list(taints.values())


def survey_of(variables: Mapping[str, Any]) -> Survey:
    return Survey.from_facts(variables["ansible_facts"]["gpufleet"])


def member(task_vars: Mapping[str, Any], name: str, groups: Collection[str] = (), *, surveyed: bool = False) -> Member:
    variables = task_vars["hostvars"][name]
    survey = survey_of(variables) if surveyed else None
    login = (str(variables.get("ansible_host", name)), str(variables.get("ansible_port") or 22))
    return Member(str(name), frozenset(groups), settings.read(variables), survey, *login)


def control_planes(task_vars: Mapping[str, Any]) -> list[Member]:
    """Also those outside the limit."""
    return [
        member(task_vars, name, ["kube_control_plane"]) for name in task_vars["groups"].get("kube_control_plane", [])
    ]


def load(task_vars: Mapping[str, Any], *, adding: bool = False, surveyed: bool = True) -> list[Member]:
    """A run that adds hosts knows only those in its play, and takes each for a worker."""
    groups = {group: set(task_vars["groups"].get(group, [])) for group in GROUPS}
    in_play, members = set(task_vars["ansible_play_hosts"]), []
    for name in task_vars["groups"]["all"]:
        mine = {group for group in GROUPS if name in groups[group]}
        if adding:
            is_candidate = name in in_play and mine & {"gpu_nodes", "rdma_nodes"} and "kube_control_plane" not in mine
            mine = {*mine, "kube_node"} if is_candidate else set()
        if mine:
            members.append(member(task_vars, name, mine, surveyed=surveyed and name in in_play))
    return members
