"""What the scenarios and the benchmark do to a running lab. They run inside its namespace."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import testinfra
import yaml

from . import site
from .host import RUNC, Host
from .layout import CHECKOUT, INVENTORY, SSH_CONFIG, STATE, run

# What merely logging in and running a module leaves behind.
NOISE = re.compile(r"^(tmp|var/(tmp|log|lib/(etcd|systemd|wtmpdb|lastlog|sudo)))/|/\.ansible/|__pycache__|sqlite-")


PATIENCE = 900


@dataclass
class Run:
    status: int
    output: str

    @property
    def changes(self):
        return sum(map(int, re.findall(r"changed=(\d+)", self.output)))

    def says(self, pattern):
        return re.search(pattern, " ".join(self.output.split()))

    def module_calls(self, host):
        """Counted at the SSH connection, so those of action plugins count too. Needs -vvv."""
        calls = re.findall(rf"(?m)^<{re.escape(host.address)}> SSH: EXEC .*/bin/python3.*", self.output)
        return sum("gpufleet-python" not in call for call in calls)

    def succeeded(self):
        assert self.status == 0, self.output[-6000:]
        return self

    def failed_with(self, *patterns):
        assert self.status != 0, self.output[-6000:]
        for pattern in patterns:
            assert self.says(pattern), f"no {pattern!r} in:\n{self.output[-6000:]}"
        return self


def host(name):
    return Host(**json.loads((STATE / "hosts" / name / "host.json").read_text())["host"])


def remote(name):
    return testinfra.get_host(f"ssh://root@{host(name).address}", ssh_config=str(SSH_CONFIG))


def files_of(name):
    upper = host(name).folder / "upper"
    found = {str(path.relative_to(upper)): path for path in upper.rglob("*") if path.is_file()}
    return {name: path.stat().st_mtime_ns for name, path in found.items() if not NOISE.search(name)}


def _scratch(content):
    with tempfile.NamedTemporaryFile("w", suffix=".yml", dir=STATE, delete=False) as file:
        yaml.safe_dump(content, file)
    return file.name


def start(
    *arguments,
    playbook="site.yml",
    inventory=None,
    variables=None,
    helm="main",
    base=INVENTORY,
    folder=CHECKOUT,
    **environment,
):
    """`inventory` is laid over `base`, and `variables` are extra variables."""
    command = ["ansible-playbook", "-i", base, playbook, *arguments]
    command += ["-i", _scratch(inventory)] if inventory else []
    command += ["-e", f"@{_scratch(variables)}"] if variables else []
    return subprocess.Popen(
        command,
        cwd=folder,
        env={**site.environment(helm), **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def play(*arguments, **options):
    process = start(*arguments, **options)
    return finish(process)


def finish(process):
    try:
        output = process.communicate(timeout=PATIENCE)[0]
    except subprocess.TimeoutExpired:
        kill(process)
        output = process.communicate()[0]
    return Run(process.returncode, output)


def kill(process):
    """As a power cut would. Ansible's workers have sessions of their own, so the tree is walked."""
    doomed = [process.pid]
    for pid in doomed:
        with suppress(OSError):
            os.kill(pid, signal.SIGSTOP)
        children = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, check=False).stdout
        doomed += map(int, children.split())
    for pid in doomed:
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
    process.wait()


def one_task(module, options, on="localhost"):
    name = module if "." in module else f"gpufleet.cluster.{module}"
    return _scratch([{"hosts": on, "gather_facts": False, "tasks": [{name: options}]}])


def one_role(name, on):
    return _scratch([{"hosts": on, "gather_facts": False, "roles": [f"gpufleet.cluster.{name}"]}])


def role(name, on, *arguments, **options):
    return play(*arguments, playbook=one_role(name, on), **options)


def task(module, options, *arguments, on="localhost", **more):
    return play(*arguments, playbook=one_task(module, options, on), **more)


def kubectl(*arguments, **options):
    return run("kubectl", *arguments, env=site.environment(), **options)


def shell(script):
    return run("sh", "-ec", script, env=site.environment())


def get(*arguments):
    return json.loads(kubectl("get", *arguments, "--output=json", "--ignore-not-found") or "null")


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return result


def start_pod(name, node, script, limits=None, **spec):
    pod = yaml.safe_load((CHECKOUT / "docs/examples/gpu-rdma-pod.yml").read_text())
    pod["metadata"]["name"] = name
    container = pod["spec"]["containers"][0]
    container["image"] = spec.pop("image", container["image"])
    pod["spec"].update(nodeName=node, terminationGracePeriodSeconds=0, **spec)
    container.update(command=["sh", "-c", script], resources={"limits": limits or {}})
    kubectl("create", "--filename=-", input=json.dumps(pod))
    until(lambda: get("pod", name)["status"]["phase"] != "Pending")


def pod_output(name, node, script, limits=None, **spec):
    start_pod(name, node, script, limits, **spec)
    until(lambda: get("pod", name)["status"]["phase"] in ("Succeeded", "Failed"))
    output = kubectl("logs", name)
    kubectl("delete", "pod", name)
    return output


def rewire(name, change):
    """Changes a running host's hardware. `change` edits the profile in place."""
    machine = host(name)
    profile = json.loads(machine.shell("cat /etc/lab/hardware.json"))
    change(profile)
    machine.shell("cat >/etc/lab/hardware.json", input=json.dumps(profile))
    machine.shell("rm -f /sys/bus/pci/devices/*; modprobe overlay")


def power_off(*names):
    for name in names:
        host(name).shell("touch /etc/lab/stay-off")
        run(*RUNC, "kill", host(name).id, "KILL")
    site.drop_connections()


def spares(*names, **variables):
    """An inventory that makes GPU workers of spare hosts."""
    return {group: {"hosts": dict.fromkeys(names, variables)} for group in ("kube_node", "gpu_nodes", "rdma_nodes")}
