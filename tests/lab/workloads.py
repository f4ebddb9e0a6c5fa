"""Pods that stand for users' work, and a watch on the cluster while a playbook runs."""

import json
import subprocess
import tempfile
from contextlib import contextmanager

from . import driver, site

IMAGE = "nvcr.io/nvidia/cuda:12.4.1-base-ubuntu22.04"


def template(name, gpus=1, **spec):
    container = {"name": "main", "image": IMAGE, "command": ["sleep", "9999"]}
    container["resources"] = {"limits": {"nvidia.com/gpu": gpus}}
    return {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [container], "terminationGracePeriodSeconds": 1, **spec},
    }


def create(version, kind, name, spec, **metadata):
    body = {"apiVersion": version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}
    return json.loads(driver.kubectl("create", "--filename=-", "--output=json", input=json.dumps(body)))


def running(name):
    """The ids and restart counts of its running pods."""
    pods = [pod for pod in driver.get("pods", f"--selector=app={name}")["items"] if is_serving(pod)]
    return {pod["metadata"]["uid"]: pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods}


def is_serving(pod):
    is_ready = any(one["type"] == "Ready" and one["status"] == "True" for one in pod["status"].get("conditions", []))
    return is_ready and "deletionTimestamp" not in pod["metadata"]


def start_job(name, node):
    create("batch/v1", "Job", name, {"template": template(name, nodeName=node, restartPolicy="Never")})
    return driver.until(lambda: running(name))


def start_service(name, replicas, available):
    selector = {"matchLabels": {"app": name}}
    create("apps/v1", "Deployment", name, {"replicas": replicas, "selector": selector, "template": template(name)})
    create("policy/v1", "PodDisruptionBudget", name, {"minAvailable": available, "selector": selector})
    driver.until(lambda: len(running(name)) == replicas)


@contextmanager
def watch(*what):
    """Yields a list that, afterwards, has every state of those objects. It outlasts a restart of the API server."""
    states, script = [], 'while :; do kubectl get "$@" --watch --output=json 2>/dev/null; sleep 0.2; done'
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(["sh", "-c", script, "sh", *what], stdout=log, env=site.environment())
        try:
            yield states
        finally:
            driver.kill(process)
        log.seek(0)
        states += json.loads("[" + log.read().replace("\n}\n{", "\n},{") + "]")


def cordons(node_states):
    """The nodes, in the order in which they were cordoned."""
    closed, order = set(), []
    for node in node_states:
        name, is_closed = node["metadata"]["name"], node["spec"].get("unschedulable")
        order += [name] * bool(is_closed and name not in closed)
        closed = closed | {name} if is_closed else closed - {name}
    return order


def fewest_serving(pod_states):
    serving, counts = set(), []
    for pod in pod_states:
        serving = serving | {pod["metadata"]["uid"]} if is_serving(pod) else serving - {pod["metadata"]["uid"]}
        counts.append(len(serving))
    return min(counts[counts.index(max(counts)) :])


def leftovers():
    """What a finished run must not leave behind."""
    nodes = driver.get("nodes")["items"]
    found = [f"cordon on {node['metadata']['name']}" for node in nodes if node["spec"].get("unschedulable")]
    marks = [key for node in nodes for part in ("labels", "annotations") for key in node["metadata"][part]]
    found += [key for key in marks if key.endswith(("cluster/upgrade", "cluster/gate", ".skip", ".unschedulable"))]
    for secret in driver.get("secrets", "--all-namespaces")["items"]:
        status = secret["metadata"].get("labels", {}).get("status", "")
        found += [secret["metadata"]["name"]] * ("bootstrap" in secret["type"] or status.startswith("pending"))
    return found
