"""The example inventories pass the planner's rules on the hardware that they describe."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from plugins.plugin_utils.cluster.identity import Identity
from plugins.plugin_utils.cluster.records import Record
from plugins.plugin_utils.cluster.state import ClusterState
from plugins.plugin_utils.devices import fabric
from plugins.plugin_utils.planning import inventory, resolve, settings
from plugins.plugin_utils.planning.fleet import Fleet
from tests.lab.layout import CHECKOUT
from tests.unit.support import surveyed, with_hardware

OPERATORS = ["gpu_operator", "network_operator"]
EXAMPLES = {
    "example": ("h100-ib", ["flannel", *OPERATORS]),
    "one-node": ("t4", ["flannel", "gpu_operator"]),
    "ha-infiniband": ("h100-ib", ["calico", *OPERATORS]),
    "roce": ("a100-roce", ["cilium", *OPERATORS]),
    "shared-gpus": ("a100-roce", ["flannel", "gpu_operator"]),
    "operator-drivers": ("v100-ib", ["flannel", *OPERATORS]),
    "existing-rke": ("t4", ["device_plugin"]),
}


def members(path, hardware):
    command = [Path(sys.executable).with_name("ansible-inventory"), "--list", "-i", path]
    listing = json.loads(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout)

    def hosts_of(group):
        entry = listing.get(group, {})
        return {*entry.get("hosts", []), *(host for child in entry.get("children", []) for host in hosts_of(child))}

    for number, host in enumerate(sorted(hosts_of("all")), 101):
        address, groups = f"192.0.2.{number}", {group for group in inventory.GROUPS if host in hosts_of(group)}
        survey = replace(hardware, addresses={address: hardware.default_interface}, prefix_lengths={address: 24})
        chosen = settings.read(listing["_meta"]["hostvars"].get(host, {}))
        yield inventory.Member(
            host, frozenset(groups | {"kube_node"} if "gpu_nodes" in groups else groups), chosen, survey
        )


def plan(path, hardware):
    found = list(members(path, hardware))
    if found[0].settings["gpufleet_distribution"] != "rke":
        return resolve.resolve(Fleet(found, None), 50)
    review = {"hosts": {}, "docker": ["19.03"], "allow_swap": True, "signs_with_sha1": True, "problems": {}}
    return resolve.resolve(Fleet(found, ClusterState("1.17.5", Identity("rke")), adding=True), 50, review)


@pytest.mark.parametrize("path", sorted(CHECKOUT.glob("inventories/*/hosts.yml")), ids=lambda path: path.parent.name)
def test_an_example_is_valid(path, tmp_path):
    profile, addons = EXAMPLES[path.parent.name]
    hardware = surveyed(with_hardware(tmp_path, profile))
    made = plan(path, hardware)
    assert (made.problems, made.addons) == ({}, addons)
    for wishes in filter(None, (entry.rdma_wishes for entry in made.hosts.values())):
        assert fabric.resolve(wishes, Record.of(hardware, gpu=True, rdma=True)).pools


def test_the_readmes_inventory_is_valid(tmp_path):
    (text,) = re.findall(r"```yaml\n# hosts.yml\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "hosts.yml").write_text(text)
    made = plan(tmp_path / "hosts.yml", surveyed(with_hardware(tmp_path)))
    assert (made.problems, made.addons) == ({}, ["flannel", *OPERATORS])
