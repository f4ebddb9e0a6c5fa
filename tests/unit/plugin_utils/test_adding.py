"""What is planned for a host that joins a cluster which others run."""

import hashlib
from dataclasses import replace

import pytest
import yaml

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils import report
from plugins.plugin_utils.cluster import (
    addons,
    admission,
    kubeconfig,
    nodes,
    placement,
    records,
    rke2,
    stacks,
)
from plugins.plugin_utils.cluster.identity import Identity
from plugins.plugin_utils.cluster.state import ClusterState, NodeState
from plugins.plugin_utils.data import dig, leaves
from plugins.plugin_utils.planning import join_rules, resolve, selection, settings
from plugins.plugin_utils.planning.fleet import Fleet
from plugins.plugin_utils.planning.inventory import Member
from plugins.plugin_utils.planning.settings import Settings
from tests.lab.layout import run
from tests.unit.support import surveyed, with_hardware

RKE = {"hosts": {}, "docker": ["19.03", "18.09"], "allow_swap": True, "signs_with_sha1": True, "problems": {}}
SOCKETS = [{"hostPath": {"path": "/var/lib/kubelet/device-plugins"}}]


@pytest.fixture(scope="module")
def hardware(tmp_path_factory):
    return replace(
        surveyed(with_hardware(tmp_path_factory.mktemp("root"))), addresses={"192.0.2.9": "bond0"}, cgroup_version=1
    )


@pytest.fixture
def plan(hardware):
    def make(
        version="1.34.3", kind="kubeadm", agents=(), policy=None, live=(), has=None, rdma=False, ours=(), **variables
    ):
        groups = frozenset(["kube_node", "gpu_nodes", *["rdma_nodes"] * rdma])
        chosen = settings.read({"gpufleet_distribution": kind, **variables})
        member = Member("new", groups, chosen, replace(hardware, versions=has or {}))
        found = stacks.find(agents, [{"spec": policy}] if policy else [], live)
        known = {node["metadata"]["name"]: NodeState(node) for node in live}
        cluster = ClusterState(version, Identity(kind, "ca", "api:6443"), known, dict.fromkeys(ours, "1"), stacks=found)
        return resolve.resolve(Fleet([member], cluster, adding=True), 5, RKE if kind == "rke" else None)

    return make


def plugin(name="nvidia-device-plugin", container=(), **pod):
    containers = [{"image": "nvcr.io/nvidia/k8s-device-plugin:v0.9.0", **dict(container)}]
    return stacks.Agent("kube-system", name, {"containers": containers, "volumes": SOCKETS, **pod})


def node(name, annotations=None, **status):
    return {"metadata": {"name": name, "labels": {}, "annotations": annotations or {}}, "spec": {}, "status": status}


@pytest.mark.parametrize(
    ("version", "kind", "addon", "strategy"),
    [
        ("1.34.3", "kubeadm", "gpu_operator", "cdi-cri"),
        ("1.28.2", "kubeadm", "device_plugin", "cdi-annotations"),
        ("1.17.6", "rke", "device_plugin", "volume-mounts"),
        ("1.32.1", "rke", "device_plugin", "volume-mounts"),
    ],
)
def test_a_cluster_without_a_stack_gets_the_one_that_it_can_run(plan, version, kind, addon, strategy):
    made = plan(version, kind)
    host = made.hosts["new"]
    assert (made.problems, made.addons, made.variables["device_plugin_list_strategy"]) == ({}, [addon], strategy)
    assert host.variables["nvidia_container_toolkit_isolate"]
    assert host.variables["docker_nvidia_runtime"] == ("default" if kind == "rke" else "secondary")
    assert (nodes.GPU_LABEL in host.labels) == (addon == "device_plugin")


def test_a_plugin_that_is_there_is_suited_and_never_joined_by_a_second(plan):
    made = plan(
        agents=[plugin(nodeSelector={"gpu": "yes", "kubernetes.io/os": "linux"})], gpufleet_gpu_stack="operator"
    )
    host = made.hosts["new"]
    assert (made.problems, made.addons, host.labels) == ({}, [], {"gpu": "yes"})
    assert (host.variables["containerd_nvidia_runtime"], host.variables["nvidia_container_toolkit_isolate"]) == (
        "default",
        False,
    )
    assert "any pod that sets NVIDIA_VISIBLE_DEVICES" in made.cautions["new"][0]


def test_a_plugin_with_a_runtime_class_needs_no_default_runtime(plan):
    container = {"args": ["--device-list-strategy=volume-mounts"], "securityContext": {"privileged": True}}
    made = plan(agents=[plugin(container=container, runtimeClassName="nvidia")])
    chosen = made.hosts["new"].variables
    assert (chosen["containerd_nvidia_runtime"], made.runtime_class) == ("secondary", "nvidia")
    assert chosen["nvidia_container_toolkit_isolate"]
    assert chosen["nvidia_container_toolkit_accept_mounts"]


def test_gpus_on_offer_count_as_a_stack_and_another_vendors_plugin_does_not(plan):
    assert plan(live=[node("old", allocatable={"nvidia.com/gpu": "8"})]).addons == []
    assert plan(agents=[plugin("amdgpu-device-plugin", {"image": "rocm/k8s-device-plugin"})]).addons == ["gpu_operator"]


def test_their_operator_keeps_the_layers_that_it_owns_but_not_a_hosts_own_driver(plan):
    policy = {"cdi": {"enabled": True}, "driver": {"enabled": True}, "toolkit": {"enabled": True}}
    host = plan(policy=policy).hosts["new"]
    assert (host.host_driver, host.variables["containerd_nvidia_runtime"], host.labels) == (False, "keep", {})
    host = plan(policy=policy, has={"nvidia_driver": "580.1"}).hosts["new"]
    assert (host.host_driver, host.labels) == (True, {"nvidia.com/gpu.deploy.driver": "false"})


def test_only_an_addon_that_this_playbook_installed_is_kept_up(plan):
    added = admission.Admission("other", admission.OPEN, ["device_plugin"]).patch()["metadata"]["annotations"]
    assert plan(agents=[plugin()], ours=["device_plugin"]).addons == []
    assert plan(agents=[plugin()], ours=["device_plugin"], live=[node("old", added)]).addons == ["device_plugin"]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"gpufleet_gpu_stack": "existing"}, "the cluster has none"),
        ({"kind": "rke", "gpufleet_gpu_stack": "operator"}, "needs containerd"),
        ({"kind": "rke", "gpufleet_runtime": "containerd"}, "which rke cannot use"),
        ({"version": "1.17.6", "kind": "rke", "rdma": True}, "no RDMA device plugin"),
        ({"version": "1.17.6", "kind": "rke", "device_plugin_feature_discovery": True}, "needs Kubernetes 1.24"),
        ({"version": "1.22.4"}, "Upgrade it to 1.24"),
        ({"kubeadm_version": "1.36"}, "only the tool that built it"),
        (
            {"policy": {"toolkit": {"enabled": False}}, "has": {"nvidia_driver": "440.1"}},
            "too old for the GPU Operator",
        ),
        ({"kind": "rke2", "policy": {"driver": {"enabled": False}}}, "CONTAINERD_SOCKET=/run/k3s/"),
        ({"agents": [plugin(nodeSelector={"a": "1"}), plugin(nodeSelector={"a": "2"})]}, "do not decide"),
        (
            {"live": [node("old", addresses=[{"type": "InternalIP", "address": "192.0.2.9"}])]},
            "the address of the Node old",
        ),
    ],
)
def test_a_mistake_is_one_line_with_its_fix(plan, options, problem):
    (line,) = report.by_cause(plan(**options).problems)
    assert problem in line


def test_versions_come_from_the_live_cluster(plan):
    old = node("old", nodeInfo={"containerRuntimeVersion": "containerd://2.1.4"})
    old["metadata"]["labels"]["nvidia.com/cuda.driver-version.major"] = "570"
    chosen = plan("1.33.2", live=[old]).hosts["new"].variables
    assert [chosen[f"{role}_peer_versions"] for role in ("kubeadm", "containerd", "nvidia_driver")] == [
        ["1.33.2"],
        ["2.1"],
        ["570"],
    ]


@pytest.mark.parametrize(("installed", "wanted"), [("26.1.4", "19.03"), ("18.09.9", None)])
def test_a_docker_that_rke_would_refuse_is_replaced(plan, installed, wanted):
    assert plan("1.17.6", "rke", has={"docker": installed}).hosts["new"].variables["docker_version"] == wanted


def test_our_operators_toolkit_is_given_rke2s_socket(plan):
    made = plan(kind="rke2", nvidia_container_toolkit_source="operator")
    values = addons.values("gpu_operator", Settings(made.variables).of_role("gpu_operator"))
    assert {"name": "CONTAINERD_SOCKET", "value": "/run/k3s/containerd/containerd.sock"} in values["toolkit"]["env"]


def test_the_plugins_values_exist_in_the_real_chart_whose_affinity_gets_its_label(upstream):
    real = yaml.safe_load(next(upstream.glob("gpu/*device-plugin*/values.yaml")).read_text())
    options = Settings({"device_plugin_feature_discovery": True}).of_role("device_plugin")
    for keys, _value in leaves(addons.values("device_plugin", options)):
        # The chart passes the whole strategy on.
        known = keys[:1] if keys[0] == "updateStrategy" else keys
        assert keys == ["nfd", "enabled"] or dig(real, known, "absent") != "absent", keys
    assert placement.labels_for(stacks.of_values(real).agents, {}, [], has_nfd=False) == {nodes.GPU_LABEL: "true"}


def test_a_node_is_born_cordoned_with_its_labels_and_taints_and_a_record_of_format_1():
    taint = {"key": "a", "effect": "NoExecute"}
    wanted = nodes.WantedNode("n", {"rack": "1"}, [taint], None)
    made = admission.definition(wanted, admission.Admission("N"), [])
    assert made["spec"] == {"unschedulable": True, "taints": [taint]}
    assert made["metadata"]["labels"] == {"rack": "1", "kubernetes.io/hostname": "n"}
    assert made["metadata"]["annotations"][records.ADDED] == '{"addons":[],"format":1,"host":"N","stage":"joining"}'
    with_cloud = admission.definition(wanted, admission.Admission("N"), [{"spec": {"providerID": "rke2://a"}}])
    assert with_cloud["spec"]["taints"] == [taint, admission.UNINITIALIZED]


def test_hosts_are_matched_to_nodes_by_record_name_or_address():
    added = admission.Admission("c").patch()["metadata"]["annotations"]
    live = [node("a"), node("x", addresses=[{"type": "InternalIP", "address": "192.0.2.2"}]), node("y", added)]
    members = [Member(name, frozenset(), Settings(), ssh_address=f"192.0.2.{n}") for n, name in enumerate("Abcd", 1)]
    assert {host: one["metadata"]["name"] for host, one in selection.match(members, live).items()} == {
        "A": "a",
        "b": "x",
        "c": "y",
    }


def test_rke2_is_joined_at_its_oldest_servers_version_through_the_agents_address():
    servers = [node(name, nodeInfo={"kubeletVersion": f"v1.33.{name}+rke2r1"}) for name in ("10", "9")]
    for server in servers:
        server["metadata"]["labels"][nodes.CONTROL_PLANE] = "true"
    agent = node("a", {"rke2.io/node-args": '["agent","--server","https://lb:9345","--token","********"]'})
    assert (rke2.release([*servers, agent]), rke2.endpoint([*servers, agent])) == ("v1.33.9+rke2r1", "lb:9345")


def test_a_token_pins_a_lone_ca_by_its_bytes_and_a_chain_by_its_root(tmp_path):
    def issue(name, *more):
        run(
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ed25519",
            "-nodes",
            "-subj",
            f"/CN={name}",
            "-keyout",
            f"{name}.key",
            "-out",
            name,
            *more,
            cwd=tmp_path,
        )
        return (tmp_path / name).read_text()

    root, leaf = issue("root"), issue("leaf", "-CA", "root", "-CAkey", "root.key")
    fingerprint = run("openssl", "x509", "-noout", "-fingerprint", "-sha256", input=root).partition("=")[2]
    assert rke2.pinned("t", root) == f"K10{hashlib.sha256(root.encode()).hexdigest()}::t"
    assert rke2.pinned("t", leaf + root) == f"K10{fingerprint.strip().replace(':', '').lower()}::t"


def test_a_kubeconfig_for_the_loopback_is_pointed_at_its_host():
    text = kubeconfig.for_controller("clusters: [{cluster: {server: 'https://127.0.0.1:6443'}}]", ["192.0.2.1"])
    assert yaml.safe_load(text)["clusters"][0]["cluster"] == {
        "server": "https://192.0.2.1:6443",
        "tls-server-name": "kubernetes",
    }


def test_an_affinity_that_no_label_of_ours_can_meet_is_refused():
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["old"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    with pytest.raises(Refusal, match="do not decide"):
        placement.labels_for([plugin(affinity=affinity)], {}, [], has_nfd=False)


@pytest.mark.parametrize(("version", "is_refused"), [("1.18.20", True), ("1.19.0", False)])
def test_a_host_with_cgroup_v2_is_refused_for_a_kubelet_that_cannot_start_there(hardware, version, is_refused):
    member = Member("new", frozenset(), Settings(), replace(hardware, cgroup_version=2))
    found = list(join_rules.cgroups(Fleet([member], ClusterState(version, Identity("rke")), adding=True)))
    assert ["systemd.unified_cgroup_hierarchy=0" in text for _host, text in found] == [True] * is_refused
