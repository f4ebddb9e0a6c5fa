"""What the proof's and verify's pods print on a machine, and users' pods."""

import re

from .client import until

BANDWIDTH = (
    " #bytes  #iterations  BW peak[Gb/sec]  BW average[Gb/sec]  MsgRate[Mpps]\n 1048576  139000  0.00  {}.00  0.046\n"
)
IMAGE = "example.com/work:1"


def ending(machine, script, limits):
    """The exit code and the output of a pod that ends by itself."""
    for word, special in machine.prints.items():
        if word in script:
            return special
    gpus = sum(int(count) for name, count in limits.items() if name.startswith(("nvidia.com/gpu", "nvidia.com/mig")))
    if "echo finished" in script:
        lines = [f"GPU {number}: A GPU (UUID: GPU-{number})" for number in range(gpus)]
        if any(name.startswith("rdma/") for name in limits):
            lines += [hca.verbs_device for hca in machine.survey.compute_hcas]
        lines += ["finished", *["Test PASSED"] * gpus * ("vectorAdd" in script)]
        return 0, "\n".join([*lines, *["locked unlimited"] * ("prlimit" in script), ""])
    if "echo rail" in script:
        rate = int(machine.survey.compute_hcas[0].rate_gbps * 0.95)
        return 0, "".join(f"rail {rail}\n{BANDWIDTH.format(rate)}" for rail in re.findall(r"echo rail (\d+)", script))
    if "torchrun" in script:
        return 0, "NCCL INFO Using network IB\nbus bandwidth 2900.0 Gb/s\n"
    return (0, "| Targeted Stress | Pass |\n") if "dcgmi" in script else None


def template(name, node=None, limits=None, labels=None, **spec):
    container = {"name": "main", "image": IMAGE, "resources": {"limits": limits or {}}}
    placement = {"nodeSelector": {"kubernetes.io/hostname": node}} if node else {}
    metadata = {"labels": {"app": name, **(labels or {})}}
    return {"metadata": metadata, "spec": {"containers": [container], **placement, **spec}}


class Users:
    """Starts their work in the namespace default, and waits until it runs."""

    def __init__(self, client):
        self.client = client

    def pods(self, name):
        """The ids of those that run."""
        found = self.client.items(f"/api/v1/pods?labelSelector=app={name}&fieldSelector=status.phase=Running")
        return {pod["metadata"]["uid"] for pod in found if "deletionTimestamp" not in pod["metadata"]}

    def job(self, name, node, **options):
        spec = {"backoffLimit": 0, "template": template(name, node, restartPolicy="Never", **options)}
        self.client.create("/apis/batch/v1/namespaces/default/jobs", name, spec=spec)
        return until(lambda: self.pods(name))

    def service(self, name, node, kind="deployments", **options):
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template(name, node, **options)}
        self.client.create(f"/apis/apps/v1/namespaces/default/{kind}", name, spec=spec)
        return until(lambda: self.pods(name))

    def pod(self, name, node, **options):
        made = template(name, node, **options)
        self.client.create("/api/v1/namespaces/default/pods", name, made["metadata"], spec=made["spec"])
        return until(lambda: self.pods(name))

    def protect(self, name):
        """With a budget that allows no eviction."""
        path, spec = "/apis/policy/v1/namespaces/default/poddisruptionbudgets", {"minAvailable": 1}
        self.client.create(path, name, spec={**spec, "selector": {"matchLabels": {"app": name}}})
        until(lambda: self.client.get(f"{path}/{name}")["status"].get("currentHealthy"))

    def finish(self, name):
        for pod in self.client.items(f"/api/v1/namespaces/default/pods?labelSelector=app={name}"):
            path = f"/api/v1/namespaces/default/pods/{pod['metadata']['name']}/status"
            self.client.patch(path, status={"phase": "Succeeded"})
