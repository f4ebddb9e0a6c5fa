"""New hosts, limited runs, and runs that die."""

import json
import re

from tests.lab import driver as lab
from tests.lab import site


def offers():
    return {node["metadata"]["name"]: node["status"]["allocatable"] for node in lab.get("nodes")["items"]}


def pooled_interfaces():
    policies = lab.get("nicclusterpolicies,nicnodepolicies")["items"]
    configs = [
        json.loads(plugin["config"]) for one in policies if (plugin := one["spec"].get("rdmaSharedDevicePlugin"))
    ]
    return {name for config in configs for name in config["configList"][0]["selectors"]["ifNames"]}


def test_a_killed_run_leaves_its_transaction_running_and_a_dead_canary_stops_the_reboots():
    both = lab.spares("gpu-3", "gpu-4", nvidia_driver_version="595")
    canary, other = lab.host("gpu-3"), lab.host("gpu-4")
    other.shell("touch /run/lab/slow-build")
    process = lab.start("--limit=gpu-4", inventory=both)
    try:
        lab.until(lambda: "half-configured" in other.shell("dpkg --status nvidia-kernel-open-dkms || true"))
    finally:
        lab.kill(process)
    site.drop_connections()
    other.shell("rm /run/lab/slow-build")
    lab.until(lambda: "nvidia-driver-cuda" in other.shell("apt-mark showhold"))
    assert other.shell("dpkg --audit") == ""

    canary.shell("touch /etc/lab/stay-off")
    run = lab.play("--limit=gpu-3,gpu-4", inventory=both, variables={"gpufleet_reboot_timeout": 5})
    run.failed_with(r"Reboot one host of each hardware kind.*gpu-3")
    assert other.shell("cat /var/log/lab-boots") == "booted\n"


def test_a_rerun_finishes_the_killed_one_and_an_unreachable_host_holds_nobody_up():
    run = lab.play(inventory=lab.spares("gpu-3", "gpu-4"))
    run.failed_with(r"gpu-3\]: UNREACHABLE", r"gpu-4 yes \S+ 595.91.07 8/8 [^)]*\) passed")


def test_a_limited_run_joins_a_host_with_other_interface_names_and_leaves_the_rest_as_they_were():
    def rename(profile):
        for number, device in enumerate(one for one in profile["devices"] if one["model"] == "cx7-ib"):
            device["netdev"] = f"ib{number}"

    lab.rewire("gpu-5", rename)
    before, interfaces = offers(), pooled_interfaces()
    run = lab.play("-vvvv", "--diff", "--limit=gpu-5", inventory=lab.spares("gpu-5")).succeeded()
    assert 5 <= run.module_calls(lab.host("gpu-5")) <= 25
    assert run.module_calls(lab.host("gpu-1")) == run.module_calls(lab.host("cp-1")) == 0
    assert not re.search(r"\b[0-9a-f]{6}\.[a-z0-9]{16}\b", run.output + lab.host("gpu-5").shell("journalctl"))
    assert "bootstrap-token" not in lab.kubectl("get", "secrets", "--namespace=kube-system")
    assert run.says(r"gpu-1 yes [^)]*\) not run: outside this run")
    assert pooled_interfaces() == interfaces | {f"ib{number}" for number in range(8)}
    lab.until(lambda: {name: offers()[name] for name in before} == before)

    # Its RDMA plugin was replaced meanwhile, and no pod has tried the new one.
    assert lab.play("--limit=gpu-1").succeeded().says(r"gpu-1 yes [^)]*\) passed")
    assert lab.play("--limit=gpu-1").succeeded().changes == 0
    assert "ib0" in pooled_interfaces()


def test_a_node_is_removed_and_added_again_at_a_cost_that_the_clusters_size_does_not_change():
    spare = lab.spares("gpu-5")
    lab.play(
        playbook="gpufleet.cluster.remove_node", inventory=spare, variables={"gpufleet_remove": "gpu-5"}
    ).succeeded()
    assert "gpu-5" not in offers()
    run = lab.play("-vvv", playbook="add-gpu-node.yml", inventory=spare).succeeded()
    assert run.says(r"gpu-5 yes \S+ \S+ 8/8 [^)]*\) passed")
    assert set(re.findall(r"(?m)^<(\S+)> SSH: EXEC", run.output)) == {
        lab.host(name).address for name in ("gpu-5", "cp-1")
    }
    assert run.module_calls(lab.host("cp-1")) == 0
    assert "unschedulable" not in lab.get("node", "gpu-5")["spec"]
