"""One look at an RKE cluster through the host that holds its files, and the guarded change that may follow."""

import os
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Any

from ...module_utils import rke_cluster, rke_tunnel, versions
from ...module_utils.errors import Refusal
from .. import interpreter, report
from ..action import Action
from ..cluster import cordons, identity, kubeconfig
from ..cluster.admission import Admission
from ..cluster.api import Api
from ..data import dig
from ..editing import rke_layout
from ..planning.settings import Settings
from . import entries, guards

END_OF_LIFE = "No new RKE cluster is made here: RKE v1 has reached its end of life."


class Session:
    """For an action that is delegated to rke_host."""

    SECURING, UPDATING = "back up RKE's files, and take an etcd snapshot", "rke up --update-only"

    def __init__(self, action: Action, settings: Settings, task_vars: dict[str, Any]) -> None:
        if not settings["rke_config"]:
            raise Refusal("gpufleet_distribution is rke, but rke_config is not set. Set it to the cluster's YAML file.")
        self.action, self.task_vars = action, task_vars
        holder = action.target_variables(task_vars)
        holder["ansible_python_interpreter"] = interpreter.ensure(action, holder).path
        # Ansible runs a local module in the playbook's folder, which is not where the user is.
        is_local = holder.get("ansible_connection") == "local"
        path = os.path.abspath(os.path.expanduser(settings["rke_config"])) if is_local else settings["rke_config"]
        self.place = {"path": path, "program": settings["rke_program"]}
        self.files = self._call("read")
        self.path: str = self.files["path"]

    def _call(self, operation: str, **arguments: Any) -> dict[str, Any]:
        return self.action.remote("rke_files", {**self.place, "operation": operation, **arguments}, self.task_vars)

    @cached_property
    def typed(self) -> dict[str, Any]:
        return rke_layout.parse(self.files["config"], self.path)[0]

    @property
    def applied(self) -> dict[str, Any]:
        return dict(self.files["halves"]["current"]["config"])

    def kubeconfig(self) -> str:
        if not self.files["kubeconfig"]:
            no_state = "" if self.files["halves"] else f" {self.files['state_path']} is missing too. {END_OF_LIFE}"
            raise Refusal(
                f"{self.files['kubeconfig_path']} is missing.{no_state} If the cluster exists, check that rke_config "
                "has the name that it was made with, or set gpufleet_kubeconfig."
            )
        return str(self.files["kubeconfig"])

    def connect(self, named_kubeconfig: str | None) -> Api:
        path = named_kubeconfig or kubeconfig.fetched_path("cluster")
        if not named_kubeconfig:
            kubeconfig.save(path, self.kubeconfig())
        api = Api(path)
        saved = self.require_state(api)
        if named_kubeconfig and saved["current"]["authority"] != self.files["halves"]["current"]["authority"]:
            raise Refusal(
                f"{path} leads to another cluster than that of {self.files['state_path']}. Nothing was changed. "
                "Check gpufleet_kubeconfig and rke_config."
            )
        return api

    def require_state(self, api: Api, ours: Set[str] | None = None) -> dict[str, Any]:
        """Returns the cluster's own copy. Without `ours` the file only has to be there."""
        kind, text = identity.rke_state(api)
        saved = rke_cluster.summarize(text)
        state = self.files["halves"]
        path = self.files["state_path"]
        if not saved:
            raise Refusal(
                "The cluster has no full-cluster-state, so it is not one that rke made. Check the kubeconfig."
            )
        if not state or (ours is not None and guards.is_stale(state, saved, ours)):
            fault = "differs from the cluster's own copy" if state else "is missing or damaged"
            decode = " | base64 -d" if kind == "secret" else ""
            raise Refusal(
                f"{path} {fault}, and rke could replace the cluster's certificates. Move it away and recover it with:\n"
                f"  (umask 077; kubectl -n kube-system get {kind} full-cluster-state "
                f"-o jsonpath='{{.data.full-cluster-state}}'{decode} >{path})"
            )
        return saved

    def review(
        self, api: Api, ours: Set[str], newcomers: Sequence[Mapping[str, Any]], *, skip: Set[str]
    ) -> dict[str, Any]:
        """Refuses if rke would do anything else, or cannot reach a host that is not in `skip`."""
        saved = self.require_state(api, ours)
        _refuse(list(guards.unsupported(self.path, self.typed, self.files["halves"]["current"])))
        logins = [entries.as_in_state(entry, self.applied) for entry in newcomers]
        reach = {node["address"]: node for node in [*self.applied["nodes"], *logins] if node["address"] not in skip}
        nodes = api.items("/api/v1/nodes")
        added = {node["metadata"]["name"] for node in nodes if Admission.on(node)}
        probed = [
            {**node, rke_tunnel.PREPARED: node in logins or node.get("hostnameOverride") in added}
            for node in reach.values()
        ]
        found = self._call("examine", reach=probed, newcomers=logins, fingerprint=self.files["fingerprint"])
        evidence = guards.Evidence(self.path, self.typed, self.files["halves"], saved, found["wanted"], nodes, ours)
        unreachable = {
            address: [f"rke cannot reach its Docker ({cause}). Repair it, or use remove_node."]
            for address, cause in found["tunnel_errors"].items()
        }
        _refuse(guards.review(evidence) + report.by_cause(unreachable))
        runtimes = [dig(node, "status.nodeInfo.containerRuntimeVersion", "") for node in nodes]
        in_use = sorted(filter(None, runtimes), key=runtimes.count, reverse=True)
        accepted = entries.accepted_docker(
            found["version"],
            versions.upstream(self.applied["kubernetesVersion"]),
            [runtime.partition("://")[2] for runtime in in_use],
            unchecked=bool(self.applied.get("ignoreDockerVersion")),
        )
        return {"public_keys": found["public_keys"], "docker": accepted, "signs_with_sha1": found["signs_with_sha1"]}

    def secure(self, text: str | None = None) -> list[str]:
        """The snapshot connects to every host in the config, so `text` may stand in for it."""
        return list(self._call("secure", text=text, fingerprint=self.files["fingerprint"])["steps"])

    def update(self, api: Api, text: str, redeploy: Sequence[str]) -> str | None:
        """Returns why it failed. By then the run has made changes, which a refusal would leave uncounted."""
        try:
            with cordons.kept(api):
                self._call("update", text=text, redeploy=list(redeploy), fingerprint=self.files["fingerprint"])
        except Refusal as failure:
            return str(failure)
        return None


def _refuse(problems: Sequence[str]) -> None:
    if problems:
        raise Refusal(
            "\n".join(["rke was not run, since it would do more than was asked:", *(f"- {one}" for one in problems)])
        )
