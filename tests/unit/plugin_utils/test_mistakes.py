"""What the plan refuses before any change: each mistake with its place, its cause and its fix."""

import copy
import json
import re
from dataclasses import replace

import pytest

from plugins.module_utils.network import Link
from plugins.plugin_utils import report
from plugins.plugin_utils.planning import resolve, settings
from plugins.plugin_utils.planning.fleet import Fleet
from plugins.plugin_utils.planning.inventory import Member
from tests.unit.support import surveyed, with_hardware

WORKER = frozenset(("kube_node", "gpu_nodes", "rdma_nodes"))
SUBNET = "198.51.100.0/24"
RAIL = "ibp26s0"
CNI = {"cniVersion": "1.0.0"}


@pytest.fixture(scope="module")
def profiles(tmp_path_factory):
    return {name: surveyed(with_hardware(tmp_path_factory.mktemp(name), name)) for name in ("h100-ib", "a100-roce")}


class Inventory:
    """A control plane and two like workers. A test changes their variables and surveys, then plans."""

    def __init__(self, hardware):
        self.variables = {name: {} for name in ("all", "cp", "a", "b")}
        self.groups = {"cp": frozenset(["kube_control_plane"]), "a": WORKER, "b": WORKER}
        self.surveys = {name: copy.deepcopy(hardware) for name in self.groups}
        for number, survey in enumerate(self.surveys.values(), 1):
            survey.addresses = {f"192.0.2.{number}": survey.default_interface}
            survey.prefix_lengths = {f"192.0.2.{number}": 24}

    def plan(self):
        members = [
            Member(name, groups, settings.read({**self.variables["all"], **self.variables[name]}), self.surveys[name])
            for name, groups in self.groups.items()
        ]
        return resolve.resolve(Fleet(members, None), 50)

    def assert_refused(self, said):
        lines = report.by_cause(self.plan().problems)
        assert [line for line in lines if re.search(said, line)], lines


@pytest.fixture
def inventory(profiles):
    made = Inventory(profiles["h100-ib"])
    assert made.plan().problems == {}
    return made


def network(**given):
    return {"gpufleet_networks": {"net": given}}


def pools(*entries, section="rdmaSharedDevicePlugin", key="configList"):
    return {"network_operator_policy": {section: {"config": json.dumps({key: entries})}}}


def pool(name="one", **selectors):
    return {"resourceName": name, "rdmaHcaMax": 8, "selectors": selectors or {"vendors": ["15b3"]}}


def exclusive(**selectors):
    entry = {"resourceName": "whole", "selectors": selectors}
    return pools(entry, section="sriovDevicePlugin", key="resourceList")


def sharing(**entry):
    return {"gpufleet_plugin_config": {"sharing": {"timeSlicing": {"resources": [entry] if entry else []}}}}


def own_configs(**configs):
    data = {name: json.dumps(config) for name, config in configs.items()}
    return {"gpu_operator_values": {"devicePlugin": {"config": {"create": True, "name": "own", "data": data}}}}


OF_ALL_HOSTS = {
    "1.30 or newer": {"kubeadm_version": "1.29"},
    "kubeadm_pod_subnet is not an IPv4 network": {"kubeadm_pod_subnet": "10.244.0.0/33"},
    "kubeadm_pod_subnet and kubeadm_service_subnet overlap": {"kubeadm_service_subnet": "10.244.8.0/24"},
    "its network 192.0.2.0/24 on .* overlaps kubeadm_pod_subnet": {"kubeadm_pod_subnet": "192.0.0.0/16"},
    "kubeadm_cluster_name cannot be part of a DNS name": {"kubeadm_cluster_name": "My Cluster"},
    "endpoint is not a name and port": {"kubeadm_control_plane_endpoint": "https://api"},
    "both .* are set": {"kube_vip_address": "192.0.2.9", "kubeadm_load_balancer_address": "192.0.2.8"},
    "kube_vip_address is inside kubeadm_pod_subnet": {"kube_vip_address": "10.244.0.9"},
    "a: it has the address 192.0.2.2": {"kube_vip_address": "192.0.2.2"},
    "Write it like SomeFeature: true": {"kubeadm_feature_gates": {"Good": True, "DRA": "maybe"}},
    "kubeadm_extra_args has kubelet": {"kubeadm_extra_args": {"kubelet": {"v": 2}}},
    "kubeadm_extra_args.scheduler is not a mapping": {"kubeadm_extra_args": {"scheduler": "--v=2"}},
    "without its dashes": {"kubeadm_kubelet_args": {"--v": 2}},
    "Use kubeadm_feature_gates": {"kubeadm_kubelet_args": {"feature-gates": "A=true"}},
    "'API' in kubeadm_certificate_names": {"kubeadm_certificate_names": ["API"]},
    "is not a registry's path": {"kubeadm_image_repository": "https://registry.example.com"},
    "Use one of: none, static": {"kubeadm_kubelet_settings": {"cpuManagerPolicy": "Static"}},
    "static needs CPUs set aside": {"kubeadm_kubelet_settings": {"cpuManagerPolicy": "static"}},
    "nvidia-peermem needs a vendor's OFED": {"ofed_source": "inbox", "nvidia_driver_gpudirect": "peermem"},
    "has an ofedDriver beside the hosts' stack": {"network_operator_policy": {"ofedDriver": {"version": "1"}}},
    "network_operator_shares is below 1": {"network_operator_shares": 0},
    "two pools are named rdma/one": pools(pool(), pool()),
    "vendors of pool one holds a number": pools(pool(vendors=[15])),
    "would override gpufleet_rdma_per_rail": {**pools(pool()), "gpufleet_rdma_per_rail": True},
    "gpufleet_rdma_pools would override gpufleet_rdma_storage_pool": {
        "gpufleet_rdma_pools": {"one": {"vendors": ["15b3"]}},
        "gpufleet_rdma_storage_pool": True,
    },
    "would override its host_device network": {
        **exclusive(vendors=["15b3"]),
        **network(type="host_device", subnet=SUBNET),
    },
    "cannot be a network's name": {"gpufleet_networks": {"Net_1": {}}},
    "net in gpufleet_networks needs a type": network(subnet=SUBNET),
    "vlan.* Correct it": network(type="sriov", subnet=SUBNET, vlan="many"),
    "virtual_functions: 17. Use 1 to 16": network(type="sriov_ib", subnet=SUBNET, virtual_functions=17),
    "an interface that is no name of one": network(type="ipoib", subnet=SUBNET, interface="ib0; reboot"),
    "a gateway outside its subnet": network(type="sriov_ib", subnet=SUBNET, gateway="203.0.113.1"),
    "roce-sriov, which does not exist": network(type="raw", config={**CNI, "type": "roce-sriov"}),
    "needs a master and an ipam": network(type="raw", config={**CNI, "type": "ipoib", "master": RAIL}),
    "too small for 2 hosts with 16 addresses": network(type="sriov_ib", subnet="198.51.100.0/27"),
    "could get its address 192.0.2.1": network(type="sriov_ib", subnet="192.0.2.0/24"),
    "the networks one and two overlap": {
        "gpufleet_networks": {
            "one": {"type": "ipoib", "interface": RAIL, "subnet": SUBNET},
            "two": {"type": "ipoib", "interface": RAIL, "subnet": "198.51.100.0/25"},
        }
    },
    "names GPU 8. Name each of 0 to 7": {"gpufleet_mig_layout": [{"gpus": [8], "profiles": {"1g.10gb": 1}}]},
    "slices on a GPU that has": {"gpufleet_mig_layout": {"3g.40gb": 3}},
    "no MPS on MIG devices": {"gpufleet_mig_layout": "all-1g.10gb", "gpufleet_mps": 2},
    "makes no MIG devices, and its GPUs have 0 of 56": {
        "gpufleet_gpu_stack": "device_plugin",
        "gpufleet_mig_layout": "all-1g.10gb",
    },
    "flags.migStrategy is 'both'": {"gpufleet_plugin_config": {"flags": {"migStrategy": "both"}}},
    "sharing.timeSlicing needs resources": sharing(),
    "the plugin refuses replicas: 1": sharing(name="nvidia.com/gpu", replicas=1),
    "names cpu, which is no GPU resource": sharing(name="cpu", replicas=2),
    "in gpu_operator_values would override gpufleet_time_slicing": {
        **own_configs(default={"version": "v1"}),
        "gpufleet_time_slicing": 2,
    },
    "the plugin config default in gpu_operator_values: .* ignores flag": own_configs(
        default={"version": "v1", "flag": {}}
    ),
    "is not a mapping": own_configs(default=["version"]),
    "its label .* is other. Use one of: default": {
        **own_configs(default={"version": "v1"}),
        "gpufleet_node_labels": {"nvidia.com/device-plugin.config": "other"},
    },
}


@pytest.mark.parametrize("said", OF_ALL_HOSTS)
def test_a_mistake_for_all_hosts(inventory, said):
    inventory.variables["all"] = OF_ALL_HOSTS[said]
    inventory.assert_refused(said)


BY_OPERATOR = {"nvidia_driver_source": "operator"}
BETWEEN_HOSTS = {
    "nvidia_driver_source is operator on only some gpu_nodes": (BY_OPERATOR, {}),
    "the operator runs one driver everywhere": (BY_OPERATOR, {**BY_OPERATOR, "nvidia_driver_version": "580.126.20"}),
    "b: its network net differs from other hosts'": (
        network(type="sriov_ib", subnet=SUBNET),
        network(type="sriov_ib", subnet="203.0.113.0/24"),
    ),
}


@pytest.mark.parametrize("said", BETWEEN_HOSTS)
def test_hosts_that_disagree(inventory, said):
    inventory.variables["a"], inventory.variables["b"] = BETWEEN_HOSTS[said]
    inventory.assert_refused(said)


MEMBER = {"membership": "kubeadm"}
# The variables of all, and what the survey of host a says.
ON_ONE_MACHINE = {
    "a: it has a driver of its own": (BY_OPERATOR, {"versions": {"nvidia_driver": "580.126.20"}}),
    "a: the operator has no driver image for debian": (BY_OPERATOR, {"system": {"id": "debian", "version": "13"}}),
    "needs one system on all gpu_nodes": (BY_OPERATOR, {"system": {"version": "22.04"}}),
    "another host has the address 192.0.2.3 too": ({}, {"addresses": {"192.0.2.3": "bond0"}}),
    f"names mlx5_0, which is an RDMA device. Write {RAIL}": (
        network(type="ipoib", subnet=SUBNET, interface="mlx5_0"),
        MEMBER,
    ),
    "a: .* names ib9, which it lacks": (network(type="ipoib", subnet=SUBNET, interface="ib9"), MEMBER),
    f"a: .* needs ethernet, but {RAIL} is infiniband": (network(type="macvlan", subnet=SUBNET, interface=RAIL), MEMBER),
    "a: two networks in gpufleet_networks hand out the HCA": (
        {
            "gpufleet_networks": {
                "one": {"type": "sriov_ib", "subnet": SUBNET},
                "two": {"type": "host_device", "subnet": SUBNET, "interfaces": [RAIL]},
            }
        },
        MEMBER,
    ),
}


@pytest.mark.parametrize("said", ON_ONE_MACHINE)
def test_a_wish_that_one_machine_cannot_meet(inventory, said):
    inventory.variables["all"], found = ON_ONE_MACHINE[said]
    survey = inventory.surveys["a"]
    vars(survey).update({**found, "system": {**survey.system, **found.get("system", {})}})
    inventory.assert_refused(said)


def test_a_pool_that_matches_on_no_node_is_refused_beside_one_that_does(inventory):
    for name in "ab":
        inventory.surveys[name].membership = "kubeadm"
    inventory.variables["all"] = pools(pool(ifNames=[RAIL]), pool("idle", ifNames=["ib9"]))
    inventory.assert_refused("the selectors of rdma/idle .* match nothing here")


@pytest.mark.parametrize(("device", "said"), [("1eb8", "cannot do MIG"), ("ffff", "is not known for its GPU ffff")])
def test_a_named_mig_layout_needs_a_gpu_that_has_it(inventory, device, said):
    survey = inventory.surveys["a"]
    survey.gpus = [replace(gpu, device_id=device) for gpu in survey.gpus]
    inventory.variables["a"] = {"gpufleet_mig_layout": "all-balanced"}
    inventory.assert_refused(f"a: .*{said}")


def test_pods_never_get_the_management_interface(inventory):
    survey = inventory.surveys["a"]
    survey.membership = "kubeadm"
    uplink = next(hca.netdevs[0] for hca in survey.hcas if hca.role == "management")
    inventory.variables["a"] = network(type="host_device", subnet=SUBNET, interfaces=[uplink])
    inventory.assert_refused(f"a: .* would give pods the management interface {uplink}")


def test_opensm_and_the_operators_stack_exclude_each_other(inventory):
    inventory.variables["all"] = {"ofed_source": "operator"}
    inventory.groups["a"] |= {"subnet_managers"}
    inventory.assert_refused("a: OpenSM would keep the operator from loading its RDMA stack")


def test_names_that_differ_only_in_case_would_be_one_node(inventory):
    for table in (inventory.groups, inventory.surveys, inventory.variables):
        table["A"] = table.pop("b")
    inventory.assert_refused("another host has the same name in lower case")


def test_a_tarball_is_checked_before_it_is_copied(inventory, tmp_path):
    tarball = tmp_path / "MLNX_OFED_LINUX-24.10-1.1.4.0-ubuntu24.04-x86_64.tgz"
    tarball.write_bytes(b"cut short")
    inventory.variables["a"] = {"ofed_source": "mlnx", "ofed_tarball": str(tarball), "ofed_checksum": "0" * 64}
    inventory.assert_refused("a: .*checksum")


def rails(survey):
    return [hca.netdevs[0] for hca in survey.compute_hcas]


@pytest.fixture
def roce(profiles):
    made = Inventory(profiles["a100-roce"])
    for host, name in enumerate("ab", 1):
        survey = made.surveys[name]
        for number, rail in enumerate(rails(survey)):
            survey.addresses[f"198.18.{number}.{host}"] = rail
            survey.links[rail] = Link(mtu=9000, is_infiniband=False)
    assert made.plan().problems == {}
    return made


def test_a_roce_rail_without_an_address_stops_a_new_host_and_only_warns_of_one_in_service(roce):
    del roce.surveys["a"].addresses["198.18.0.1"]
    roce.assert_refused("a: RoCE needs an IPv4 address")
    roce.surveys["a"].membership = "kubeadm"
    made = roce.plan()
    assert "RoCE" not in str(made.problems)
    assert "RoCE needs an IPv4 address" in str(made.cautions["a"])


def test_two_hosts_with_one_roce_address(roce):
    roce.surveys["a"].addresses["198.18.0.2"] = rails(roce.surveys["a"])[0]
    roce.assert_refused("another host has its RoCE address 198.18.0.2 too")


def test_an_odd_mtu_is_refused_and_a_small_one_everywhere_is_a_warning(roce):
    small = Link(mtu=1500, is_infiniband=False)
    first = rails(roce.surveys["a"])[0]
    roce.surveys["a"].links[first] = small
    roce.assert_refused(f"a: {first} has the MTU 1500, and most RoCE ports have 9000")
    for name in "ab":
        roce.surveys[name].links.update(dict.fromkeys(rails(roce.surveys[name]), small))
    made = roce.plan()
    assert made.problems == {}
    assert "an MTU of 1500 slows RoCE" in str(made.cautions["b"])


def test_a_network_cannot_have_a_larger_mtu_than_its_interface(roce):
    roce.variables["all"] = network(type="macvlan", subnet=SUBNET, interface=rails(roce.surveys["a"])[0], mtu=9216)
    roce.assert_refused("a larger mtu than its interface's 9000")
