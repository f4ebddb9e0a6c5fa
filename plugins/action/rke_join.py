from typing import Any

from ..module_utils.errors import Refusal
from ..plugin_utils import report
from ..plugin_utils.action import Action, done
from ..plugin_utils.cluster import admission, cordons
from ..plugin_utils.cluster.api import LIBRARIES, Api
from ..plugin_utils.editing import rke
from ..plugin_utils.planning import inventory
from ..plugin_utils.rke import additions
from ..plugin_utils.rke.session import Session


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan, everyone = options["plan"], inventory.load(task_vars, adding=True)
        hosts = admission.due(plan, options["schedule"], task_vars["ansible_play_hosts"])
        # The hosts took a while to prepare, so everything is read and checked again.
        api = Api(plan["kubeconfig"])
        session = Session(self, everyone[0].settings, task_vars)
        if not hosts:
            return done(cordons.restore_leftovers(api, check_mode=self.check_mode))
        work = additions.of(session, [one for one in everyone if one.name in hosts], api.items("/api/v1/nodes"))
        if work.problems:
            raise Refusal("\n".join(report.by_cause(work.problems)))
        before = session.files["config"]
        after = rke.add(before, work.untyped, session.path)
        diffs = [rke.diff(before, after, session.path)] if after != before else []
        if self.check_mode:
            steps = admission.hold(api, plan, hosts, check_mode=True)
            return done([Session.SECURING, *steps, Session.UPDATING], *diffs)
        session.review(api, work.ours, work.newcomers, skip=set())
        steps = session.secure() + admission.hold(api, plan, hosts, check_mode=False)
        self.progress(f"Running {Session.UPDATING}. It may take minutes.")
        failure = session.update(api, after, [entry["address"] for entry in work.newcomers])
        if not failure:
            for host in hosts:
                admission.advance(api, plan["hosts"][host]["node_name"], admission.JOINED)
        return {**done([*steps, Session.UPDATING], *diffs), "rke_failure": failure}
