"""What the reading playbooks share: finding the cluster, making each host's case, and handing the report over."""

import json
import os
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.errors import Refusal
from ...module_utils.host import Host
from ...module_utils.survey import Survey
from .. import report as text
from ..action import Action
from ..cluster import kubeconfig
from ..cluster.api import Api, ApiError
from ..data import dig
from ..planning import access, inventory, selection
from ..planning.machines import Machines
from ..rke.session import Session
from . import evidence
from .case import Case, Cluster
from .reports import Report
from .rules import FAULT, Finding


class Visit:
    """For an action that is delegated to rke_host, if there is one."""

    def __init__(self, action: Action, task_vars: dict[str, Any], *, patient: bool = False) -> None:
        self.action, self.task_vars = action, task_vars
        groups = {group: set(task_vars["groups"].get(group, [])) for group in inventory.GROUPS}
        self.members, self.facts = [], {}
        for host in task_vars["ansible_play_hosts_all"]:
            member = inventory.member(task_vars, host, [group for group in groups if host in groups[group]])
            self.facts[host] = evidence.of(host, task_vars["hostvars"][host].get("_gpufleet_evidence", {}))
            member.survey = Survey.from_facts(self.facts[host]["survey"]) if "survey" in self.facts[host] else None
            self.members.append(member)
        self.settings, self.findings = self.members[0].settings, list[Finding]()
        self.source = str(task_vars["hostvars"][self.members[0].name].get("inventory_file") or "hosts")
        self.api: Api | None = None
        self.cluster: Cluster | None = None
        self._connect(patient=patient)

    def _fault(self, check: str, message: str) -> None:
        self.findings.append(Finding.of("cluster", "cluster", FAULT, check, [message]))

    def _connect(self, *, patient: bool) -> None:
        named, session = self.settings["gpufleet_kubeconfig"], None
        paths = [kubeconfig.default_path(self.source), *(kubeconfig.fetched_path(one.name) for one in self.members)]
        try:
            if self.settings["rke_config"]:
                session = Session(self.action, self.settings, self.task_vars)
                paths = [kubeconfig.fetched_path("rke")]
                kubeconfig.save(paths[0], session.kubeconfig())
        except (Refusal, AnsibleConnectionFailure) as failure:
            self._fault("rke_files", f"{str(failure).rstrip('.')}. Check rke_config and rke_host.")
        saved = [os.path.abspath(named)] if named else list(filter(os.path.exists, paths))
        try:
            found = access.connect(saved, inventory.control_planes(self.task_vars), self.settings, patient=patient)
            if found:
                self.cluster, self.api = Cluster.read(found.api), found.api
                surveys = [member.survey for member in self.members if member.survey]
                self.cluster.etcd_members = {name for survey in surveys for name in survey.etcd_members}
        except ApiError as failure:
            self._fault("api", f"{failure} Check the control plane and the kubeconfig.")
        except Refusal as failure:
            self._fault("api", str(failure))
        try:
            if session and self.api:
                session.require_state(self.api, frozenset())
        except Refusal as failure:
            self._fault("rke_state", str(failure))

    def cases(self) -> list[Case]:
        """A host in none of our groups is taken for what its hardware says."""
        live = self.cluster.nodes if self.cluster else []
        nodes, machines = selection.match(self.members, live, self.task_vars["groups"]["all"]), Machines(live)
        found = []
        last = None
        with suppress(ValueError):
            last = json.loads(Host().peek(f"{self.stem('doctor')}.json"))
        for member in self.members:
            survey = member.survey or Survey()
            facts = {"pcie": {}, **self.facts[member.name], "baseline": dig(last, ["nodes", member.name, "baseline"])}
            gpu, rdma = member.gpu, member.rdma
            if not member.groups:
                beside = {gpu.nearest_hca for gpu in survey.gpus} - {None}
                gpu = bool(survey.gpus)
                rdma = bool(beside) or any(hca.link_layer == "infiniband" for hca in survey.compute_hcas)
            node = nodes.get(member.name, {})
            if live and survey.membership:
                facts["mistaken_identity"] = machines.mistake(dig(node, "metadata.name", member.node_name), survey)
            found.append(
                Case(member.name, facts, survey, member.settings, gpu, rdma, member.is_node, node, self.cluster)
            )
        return found

    def stem(self, kind: str) -> str:
        if self.settings["gpufleet_report_folder"]:
            return os.path.join(os.path.abspath(self.settings["gpufleet_report_folder"]), kind)
        return f"{os.path.splitext(kubeconfig.default_path(self.source))[0]}.{kind}"

    def hand_over(self, report: Report) -> dict[str, Any]:
        report.findings += self.findings
        if not self.cluster and not self.findings and any(one.survey and one.survey.membership for one in self.members):
            report.notes.append("The cluster was not checked. Set gpufleet_kubeconfig, or list a control plane.")
        problems = {member.name: member.settings.problems for member in self.members}
        report.notes += text.by_cause(problems)
        report.finish()
        stem = self.stem(report.kind)
        kubeconfig.make_folder(stem)
        for ending, content in {"json": report.json(), "xml": report.junit(), "html": report.html()}.items():
            Host().write(f"{stem}.{ending}", content)
        self.action.progress(f"{report.text()}\nThe report is in {stem}.html, .json and .xml")
        if report.faults:
            raise Refusal(f"{report.summary}. See the table above.")
        return {"changed": False}
