"""The plan of an upgrade, for people."""

from collections.abc import Mapping, Sequence

from ...module_utils import versions
from .. import report
from ..cluster import pods
from . import jobs, order, sickness
from .roll import Roll

HEADINGS = ("NODE", "CHANGES", "DRAIN", "REBOOT", "BATCH", "EVICTS", "WAITS FOR")
TITLES = {"kubeadm": "kubernetes", "nvidia_driver": "driver", "nvidia_container_toolkit": "toolkit"}
# Their steps are summed up by the versions.
VERSION_STEPS = ("install ", "upgrade Kubernetes", "make sure of", "rebuild ", "enable ", "start ", "reboot (")


def layer_changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    changed = [
        role for role, version in after.items() if role in before and not versions.matches(before[role], version)
    ]
    return [f"{TITLES.get(role, role)} {before[role]} -> {after[role]}" for role in changed]


def text(roll: Roll, layers: Mapping[str, Sequence[str]], cluster_steps: Sequence[str]) -> str:
    """`layers` has every node of the run."""
    batches = order.forecast(list(map(roll.candidate, roll.journal.left)), roll.journal.size)
    rows: list[Sequence[str]] = [HEADINGS]
    for host, batch in batches.items():
        steps = [step.partition("; held back")[0] for step in roll.journal.changes[host]]
        name = roll.names[host]
        others = [step for step in steps if not (layers[host] and step.startswith(VERSION_STEPS))]
        reboots = "yes" if any(step.startswith("reboot (") for step in steps) else "no"
        evicted = list(map(jobs.eviction_text, roll.workloads.others[name]))
        awaited = list(map(pods.name, roll.workloads.jobs[name]))
        lists = [[host], [*layers[host], *others], ["yes"], [reboots], [batch], evicted or ["-"], awaited or ["-"]]
        rows += [tuple("".join(one[line : line + 1]) for one in lists) for line in range(max(map(len, lists)))]
    untouched = [host for host in layers if host not in roll.journal.changes]
    if untouched:
        rows.append((report.listing(untouched), "none that disturbs", "no", "no", "-", "-", "-"))
    numbered = [f"{number}. {step}" for number, step in enumerate(cluster_steps, 1)]
    heading = ["", "For the cluster, in this order:"] if numbered else []
    return "\n".join([report.table(rows), *report.by_cause(_out_of_service(roll)), *heading, *numbered])


def _out_of_service(roll: Roll) -> dict[str, list[str]]:
    remarks = {host: ["goes last, since it is sick or cordoned."] for host in roll.journal.late}
    for host in roll.journal.ailing:
        remarks[host] = [f"left out unless it recovers: {' '.join(sickness.of_node(roll.node(host)))}"]
    return remarks | {host: [f"left out, since {reason}."] for host, reason in roll.journal.postponed.items()}
