from collections.abc import Sequence
from typing import Any

from ..plugin_utils import interpreter, report
from ..plugin_utils.action import Action, done
from ..plugin_utils.cluster import cordons
from ..plugin_utils.cluster.api import LIBRARIES, Api
from ..plugin_utils.cluster.removal import Removal
from ..plugin_utils.editing import rke
from ..plugin_utils.planning import inventory
from ..plugin_utils.rke import additions
from ..plugin_utils.rke.session import Session


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        api = Api(options["plan"]["kubeconfig"])
        plan = options["plan"]
        reached = options["reached"]
        if options["stage"] == "etcd":
            holder = self.target_variables(task_vars)
            holder["ansible_python_interpreter"] = interpreter.ensure(self, holder).path
            return self.remote("etcd_members", {"absent": plan["etcd_members"]}, task_vars)
        if options["stage"] == "delete":
            return done(self._delete(api, plan, reached, task_vars["ansible_play_hosts"]))
        removal = Removal(api, plan, reached, self.progress)
        removal.require_right_machines()
        if plan["cluster"]["distribution"] != "rke":
            return done(removal.drain(check_mode=self.check_mode))
        session = Session(self, inventory.member(task_vars, options["subject"]).settings, task_vars)
        addresses, before = plan["rke_addresses"], session.files["config"]
        if not addresses:
            steps = cordons.restore_leftovers(api, check_mode=self.check_mode)
            return done(steps + removal.drain(check_mode=self.check_mode))
        after = rke.remove(before, addresses, session.path)
        steps = [Session.SECURING] if self.check_mode else session.secure(after)
        steps += [*removal.drain(check_mode=self.check_mode), Session.UPDATING]
        failure = None
        if not self.check_mode:
            # The drain may have taken a while.
            ours = {*addresses, *additions.unfinished(session, api.items("/api/v1/nodes"))}
            session.review(api, ours, [], skip=set(addresses))
            failure = session.update(api, after, [])
        diffs = [rke.diff(before, after, session.path)] if after != before else []
        return {**done(steps, *diffs), "rke_failure": failure}

    def _delete(self, api: Api, plan: dict[str, Any], reached: Sequence[str], in_play: Sequence[str]) -> list[str]:
        steps = []
        for host, name in plan["nodes"].items():
            # A host whose cleaning failed may still run its kubelet.
            if (host in in_play or host not in plan["hosts"]) and api.get(f"/api/v1/nodes/{name}"):
                steps.append(f"delete the Node {name}")
                if not self.check_mode:
                    api.delete(f"/api/v1/nodes/{name}")
        advice = (
            "it was not reached, so it was not cleaned. Before it is used again, run remove_node with it reachable."
        )
        for line in report.by_cause({host: [advice] for host in {*plan["nodes"], *plan["hosts"]} - set(reached)}):
            self.warn(line)
        return steps
