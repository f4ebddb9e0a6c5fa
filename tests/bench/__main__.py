"""Times the playbook in the lab. Arguments are the numbers of hosts; the results also go to build/bench.json."""

import json
import sys
import time

from plugins.plugin_utils.report import table
from tests.lab import driver, site
from tests.lab.host import Host
from tests.lab.layout import CHECKOUT, write

WORKERS = {"plain": ("plain", ["kube_node"]), "gpu": ("h100-ib", ["kube_node", "gpu_nodes", "rdma_nodes"])}


def timed(case, count, worker, *arguments, **options):
    started = time.monotonic()
    # The connection's log is the count of calls. Printing it is part of the time.
    run = driver.play("-vvv", *arguments, variables={"gpufleet_proof_timeout": 600}, **options).succeeded()
    seconds = round(time.monotonic() - started, 1)
    print(f"{case} on {count} hosts: {seconds} s", file=sys.stderr)
    return {"case": case, "hosts": count, "seconds": seconds, "remote_calls_per_worker": run.module_calls(worker)}


def measure(kind, count):
    profile, groups = WORKERS[kind]
    workers = [Host(f"worker-{number}", number, profile, groups) for number in range(2, count + 1)]
    spare = Host("spare", count + 1, profile)
    second = Host("second-spare", count + 2, profile)
    site.up([Host("cp-1", 1, groups=["kube_control_plane"]), *workers, spare, second])
    yield timed(f"{kind}_fresh", count, workers[0])
    yield timed(f"{kind}_rerun", count, workers[0])
    yield timed(f"{kind}_check", count, workers[0], "--check", "--diff")
    added = {group: {"hosts": {spare.name: None}} for group in groups}
    yield timed(f"{kind}_add", count, spare, f"--limit={spare.name}", inventory=added)
    if kind == "gpu":
        added = driver.spares(second.name)
        yield timed("add_gpu_node", count, second, playbook="add-gpu-node.yml", inventory=added)
        leaving = f"--extra-vars=gpufleet_remove={second.name}"
        yield timed("remove_node", count, second, leaving, playbook="gpufleet.cluster.remove_node", inventory=added)


results = [row for count in map(int, sys.argv[1:]) for kind in WORKERS for row in measure(kind, count)]
print(table([list(results[0]), *([str(value) for value in row.values()] for row in results)]))
write(CHECKOUT / "build/bench.json", json.dumps(results, indent=2))
