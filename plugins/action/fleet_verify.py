from typing import Any

from ..module_utils.errors import Refusal
from ..plugin_utils.action import Action
from ..plugin_utils.cluster import lease
from ..plugin_utils.cluster.api import LIBRARIES
from ..plugin_utils.diagnosis.visit import Visit
from ..plugin_utils.verifying import checks, jobs
from ..plugin_utils.verifying.bench import Bench


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        visit = Visit(self, task_vars, patient=True)
        if not visit.api:
            unknown = "There is no way to the cluster. Set gpufleet_kubeconfig."
            raise Refusal(visit.findings[-1].evidence if visit.findings else unknown)
        if options["dry"]:
            self.progress("Not run: check mode starts no workload.")
            return {"changed": False}
        lease.take(visit.api, [], self.progress)
        with jobs.workspace(visit.api, visit.settings["gpufleet_verify_timeout"], self.progress) as runner:
            report = checks.run(Bench(visit.cases(), runner, visit.settings))
        return visit.hand_over(report)
