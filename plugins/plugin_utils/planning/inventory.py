"""The inventory's hosts, as the planner sees them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.survey import Survey
from ..cluster.nodes import OPERANDS_LABEL
from ..cluster.rdma_pools import RDMA_LABEL
from ..cluster.state import CONTROL_PLANE
from . import settings
from .settings import Settings

GROUPS = ("kube_control_plane", "kube_node", "gpu_nodes", "rdma_nodes", "subnet_managers")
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

    @property
    def node_name(self) -> str:
        return str(self.settings.given.get("kubeadm_node_name", self.name)).lower()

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
        """That of the default route, which flannel follows too."""
        addresses = self.survey.addresses if self.survey else {}
        routed = (
            address for address, link in addresses.items() if self.survey and link == self.survey.default_interface
        )
        return self.settings["kubeadm_node_address"] or next(routed, None)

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
        texts = [f"{CONTROL_PLANE}:NoSchedule"] * (self.control_plane and "kube_node" not in self.groups)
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


def load(task_vars: Mapping[str, Any]) -> list[Member]:
    groups = {group: set(task_vars["groups"].get(group, [])) for group in GROUPS}
    in_play, members = set(task_vars["ansible_play_hosts"]), []
    for name in task_vars["groups"]["all"]:
        mine = frozenset(group for group in GROUPS if name in groups[group])
        if mine:
            variables = task_vars["hostvars"][name]
            survey = survey_of(variables) if name in in_play else None
            members.append(Member(str(name), mine, settings.read(variables), survey))
    return members
