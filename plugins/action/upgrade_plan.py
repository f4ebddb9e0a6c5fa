import os
import time
from typing import Any

import yaml

from ..module_utils.errors import Refusal
from ..plugin_utils.action import Action, done
from ..plugin_utils.cluster import addons, kubeconfig
from ..plugin_utils.cluster.api import LIBRARIES, Api, Object
from ..plugin_utils.data import plain
from ..plugin_utils.devices import changes, rdma_stack
from ..plugin_utils.planning.inventory import survey_of
from ..plugin_utils.upgrading import gates, order, progress, table
from ..plugin_utils.upgrading.roll import Journal, Roll


class ActionModule(Action):
    libraries = LIBRARIES

    def perform(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan, everyone = options["plan"], task_vars["hostvars"]
        if not plan["cluster_version"]:
            raise Refusal("There is no cluster to upgrade. Build it with site.")
        api = Api(plan["kubeconfig"])
        live = {node["metadata"]["name"]: node for node in api.items("/api/v1/nodes")}
        entries = {host: plan["hosts"][host] for host in task_vars["ansible_play_hosts"]}
        nodes = {
            host: live[one["node_name"]] for host, one in entries.items() if one["joined"] and one["node_name"] in live
        }
        journal, layers = Journal(), {}
        for host, node in nodes.items():
            wanted = plain(everyone[host][options["dry_runs"]]["dry_run"]["versions"], host)
            layers[host] = table.layer_changes(survey_of(everyone[host]).versions, wanted)
            found = [
                *options["schedule"]["pending"].get(host, []),
                *self._devices(api, node, entries[host], plan, everyone[host]),
            ]
            found += [f"take {gates.TITLES[gate]}" for gate in gates.concerning(node, plan["gates"])]
            journal.changes.update({host: list(dict.fromkeys(found))} if found else {})
            if host in options["schedule"]["controllers"] and any(step.startswith("reboot (") for step in found):
                raise Refusal(
                    f"{host}: its upgrade needs a reboot, and it is the controller. Run from another machine."
                )
        journal.resumed = [host for host in journal.changes if progress.is_half_done(nodes[host])]
        workers = sum(not entry["control_plane"] for entry in entries.values())
        journal.size = order.batch_size(plan["variables"]["gpufleet_upgrade_batch"], workers)
        roll = Roll(api, plan, journal, self.progress)
        for host in journal.changes:
            roll.triage(host, survey_of(everyone[host]))
        journal.save()
        is_due = bool(journal.changes or plan["addon_steps"])
        snapshot = is_due and not plan["adding"]
        steps = ["save an etcd snapshot"] if snapshot else []
        if is_due:
            steps += ["save the Helm values", *plan["addon_steps"]]
        if journal.left:
            steps.append("roll the nodes, in their batches")
        self.progress(table.text(roll, layers, steps))
        if is_due and not self.check_mode:
            self._save_values(api, everyone[next(iter(entries))].get("inventory_file") or plan["kubeconfig"])
        return {**done(steps), "changed": is_due, "hosts": journal.left, "snapshot": snapshot}

    def _devices(self, api: Api, node: Object, entry: Object, plan: Object, variables: Object) -> list[str]:
        record = changes.record_of(node, entry, survey_of(variables))
        return changes.wanted(api, node, entry, record, plan["gpu_addon"], check_mode=True).pending

    def _save_values(self, api: Api, inventory_file: str) -> None:
        releases = {addon: found for addon in addons.NAMESPACES if (found := addons.installed(api, addon))}
        content = {addon: {"version": one.version, "values": one.values} for addon, one in releases.items()}
        saved = {"format": 1, "releases": content, "nic_cluster_policy": api.get(rdma_stack.POLICY_PATH).get("spec")}
        stem = os.path.splitext(kubeconfig.default_path(str(inventory_file)))[0]
        path = f"{stem}.values-{time.strftime('%Y%m%dT%H%M%S')}.yml"
        kubeconfig.save(path, yaml.safe_dump(saved))
        self.progress(f"The Helm values are saved in {path}")
