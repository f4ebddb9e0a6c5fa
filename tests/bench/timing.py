"""One row of the results."""

import re
import threading
import time
from contextlib import suppress
from pathlib import Path

from tests.lab import driver
from tests.lab.layout import KUBECONFIG

# In the table, but no part of build/bench.json.
REQUESTS = "api_requests"


def row(case, hosts, seconds, floor=None, calls=None, peak=None, requests=None):
    return {
        "case": case,
        "hosts": hosts,
        "seconds": round(seconds, 1),
        "floor_seconds": floor and round(floor, 1),
        "remote_calls_per_worker": calls,
        "controller_peak_mib": peak and round(peak),
        REQUESTS: requests,
    }


def _mebibytes(root):
    """Of a process and its children, with shared pages counted once."""
    family, total = [root], 0
    for pid in family:
        with suppress(OSError):
            total += sum(
                int(line.split()[1])
                for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
                if line[:4] == "Pss:"
            )
            family += [
                child
                for task in Path(f"/proc/{pid}/task").iterdir()
                for child in (task / "children").read_text().split()
            ]
    return total / 1024


def _requests():
    """By the API server's own count. Nodes, controllers and pods are in other flows than an administrator."""
    if not KUBECONFIG.exists():
        return 0
    pattern = r'dispatched_requests_total\{flow_schema="global-default".*\} (\d+)'
    return sum(map(int, re.findall(pattern, driver.kubectl("get", "--raw=/metrics"))))


def _restarts():
    """An overloaded API server is restarted, and then counts from zero."""
    if not KUBECONFIG.exists():
        return 0
    server = driver.get("pod", "kube-apiserver-cp-1", "--namespace=kube-system")
    return server["status"]["containerStatuses"][0]["restartCount"]


def timed(case, count, worker, *arguments, floor=None, variables=None, **options):
    """The connection's log is the count of calls. Printing it is part of the time."""
    earlier, restarts = _requests(), _restarts()
    started, sizes, ended = time.monotonic(), [], threading.Event()
    process = driver.start(
        "-vvv", *arguments, variables={"gpufleet_proof_timeout": 900, **(variables or {})}, **options
    )

    def sample():
        while not ended.wait(1):
            sizes.append(_mebibytes(process.pid))

    threading.Thread(target=sample, daemon=True).start()
    run = driver.Run(None, process.communicate()[0])
    seconds, run.status = time.monotonic() - started, process.returncode
    ended.set()
    calls = run.succeeded().module_calls(worker)
    requests = _requests() - earlier if _restarts() == restarts else None
    return row(case, count, seconds, floor, calls, max(sizes, default=None), requests)
