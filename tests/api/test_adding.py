"""`add_gpu_node` and `remove_node` on clusters that others built, and on our own."""

import json

import pytest

from plugins.plugin_utils.cluster import cordons

from .stage import playbooks as play
from .stage.rke import Rke
from .stage.run import Run
from .stage.site import SYSTEM

DRAIN = "upgrade_strategy:\n  drain: {}\n"


@pytest.fixture
def theirs(bare):
    """A kubeadm cluster."""
    server = bare.add("their-cp", "plain", ["kube_control_plane"])
    server.install({"containerd": "2.3.4"})
    bare.init(server, "their-cp")
    return bare


def test_a_node_is_closed_until_it_is_proven_and_only_it_is_upgraded_later(theirs):
    machine = theirs.add("gpu-1", "t4", ["gpu_nodes"], gpufleet_gpu_stack="device_plugin")
    assert "create the Node gpu-1, cordoned" in play.add_gpu_node(theirs, check=True).succeeded().everything
    assert not theirs.client.node("gpu-1")
    machine.offers["nvidia.com/gpu"] = 0
    play.add_gpu_node(theirs, gpufleet_proof_timeout=1).failed_with(
        "gpu-1: it stays cordoned until a run has proven it"
    )
    assert theirs.client.cordoned() == ["gpu-1"]
    machine.offers.clear()
    play.add_gpu_node(theirs).succeeded("gpu-1 yes v1.34.3 580.126.20 1/1 - passed")
    assert theirs.client.cordoned() == []
    theirs.client.cordon("gpu-1")
    assert play.add_gpu_node(theirs).succeeded().changes == 0
    assert play.upgrade(theirs, nvidia_driver_version="595.91.07").succeeded().batches == [["gpu-1"]]
    assert theirs.client.cordoned() == ["gpu-1"]
    play.upgrade(theirs, kubeadm_version="1.35").failed_with("only the tool that built it can change that")


def test_their_own_nodes_are_left_alone(theirs):
    theirs.join(theirs.add("old", "t4", ["gpu_nodes"]).with_runtime(), "old")
    play.add_gpu_node(theirs).failed_with("old: it is a Node that others added, and offers no device")
    play.remove_node(theirs, gpufleet_remove="their-cp").failed_with("a cluster that others built")
    play.add_gpu_node(theirs, gpufleet_distribution="rke2").failed_with("their-cp: cannot read /etc/rancher/rke2")
    named = {"gpufleet_kubeconfig": str(theirs.control_plane.kubeconfig)}
    play.add_gpu_node(theirs, gpufleet_distribution="rke2", **named).failed_with("Set gpufleet_distribution: kubeadm")
    play.site(theirs, limit="old").failed_with("their-cp: it was not reached")
    play.site(theirs, limit="old", **named).failed_with("a cluster that site did not build")
    play.site(theirs, **named).failed_with("a control plane that site did not make")


def test_in_our_own_cluster_a_node_joins_the_pools_and_no_other_host_is_asked(site):
    site.add("gpu-3", "h100-ib", ["gpu_nodes", "rdma_nodes"])
    site.machines["gpu-1"].answers_ssh = False
    run = play.add_gpu_node(site).succeeded(
        "Already in the cluster, and left alone: gpu-1", r"gpu-3 yes .* \(8 HCAs\) passed"
    )
    assert run.unreachable == []


def test_an_rke2_agent_joins_with_a_token_that_is_deleted(bare):
    bare.join(bare.add("server", "plain", ["kube_control_plane"]).with_runtime(), "server", "rke2")
    bare.machines["server"].admin_conf = bare.control_plane.kubeconfig.read_text()
    bare.client.patch("/api/v1/nodes/server", metadata={"labels": {"node-role.kubernetes.io/control-plane": "true"}})
    bare.client.create(f"{SYSTEM}/configmaps", "kube-root-ca.crt", data={"ca.crt": bare.control_plane.authority})
    bare.add("gpu-1", "t4", ["gpu_nodes"]).with_runtime()
    bare.variables.update(gpufleet_distribution="rke2", gpufleet_gpu_stack="device_plugin")
    play.add_gpu_node(bare, check=True).succeeded()
    play.add_gpu_node(bare).succeeded(r"gpu-1 yes v1.34.3\+rke2r1 .* passed")
    assert not bare.client.items(f"{SYSTEM}/secrets?fieldSelector=type=bootstrap.kubernetes.io/token")


@pytest.fixture
def rke(bare, monkeypatch):
    def build(more=""):
        made = Rke(bare, monkeypatch, more)
        bare.add("gpu-1", "t4", ["gpu_nodes"])
        return made

    return build


def test_rke_adds_and_removes_a_worker_and_the_old_nodes_keep_their_cordons(bare, rke):
    cluster, old, new = rke(), *(bare.machines[name].address for name in ("rke-old", "gpu-1"))
    text = cluster.path.read_text()
    bare.client.cordon(old)
    assert f"+  - address: {new}" in play.add_gpu_node(bare, check=True).succeeded().everything
    assert cluster.path.read_text() == text
    play.add_gpu_node(bare).succeeded("1/1 - passed")
    assert (bare.client.cordoned(), bare.client.node(old)["spec"].get("taints", [])) == ([old], [])
    assert cluster.calls.index("etcd snapshot-save") < cluster.calls.index("up --update-only")
    assert play.add_gpu_node(bare).succeeded().changes == 0
    play.doctor(bare).succeeded("0 faults")

    job = bare.users.job("training", new)
    play.remove_node(bare, gpufleet_remove="gpu-1", gpufleet_job_timeout=0).failed_with("still runs default/training")
    assert (bare.users.pods("training"), new in cluster.path.read_text()) == (job, True)
    bare.users.finish("training")
    play.remove_node(bare, gpufleet_remove="gpu-1", check=True).succeeded()
    play.remove_node(bare, gpufleet_remove="gpu-1").succeeded()
    assert (cluster.path.read_text(), bare.client.node(new), bare.client.cordoned()) == (text, None, [old])
    assert play.remove_node(bare, gpufleet_remove="gpu-1").succeeded().changes == 0


def test_rke_is_not_run_where_it_could_drain_and_turning_that_off_needs_no_rke_up(bare, rke):
    cluster = rke(DRAIN.format("true"))
    play.add_gpu_node(bare).failed_with("has upgrade_strategy.drain on")
    play.remove_node(bare, gpufleet_remove=bare.machines["rke-old"].address).failed_with(
        "has upgrade_strategy.drain on"
    )
    assert "up --update-only" not in cluster.calls
    cluster.path.write_text(cluster.path.read_text().replace("drain: true", "drain: false"))
    play.add_gpu_node(bare).succeeded()


def test_a_cordon_that_rke_lifted_under_a_killed_run_is_reported_and_put_back(bare, rke):
    rke()
    old, mark = bare.machines["rke-old"].address, {"key": cordons.TAINT, "value": "dead", "effect": "NoSchedule"}
    play.add_gpu_node(bare).succeeded()
    bare.client.patch(f"/api/v1/nodes/{old}", spec={"taints": [mark]})
    assert f"restore the cordon of {old}" in play.add_gpu_node(bare, check=True).everything
    assert bare.client.cordoned() == []
    play.add_gpu_node(bare).succeeded()
    assert bare.client.cordoned() == [old]
    assert mark not in bare.client.node(old)["spec"].get("taints", [])


def test_a_failed_rke_counts_its_changes_and_the_next_run_finishes(bare, rke):
    cluster = rke()
    cluster.fails = True
    run = play.add_gpu_node(bare).failed_with("`rke up --update-only` failed")
    assert run.results[-1]["changed"]
    cluster.fails = False
    play.add_gpu_node(bare).succeeded()


def edit_state(cluster, change):
    path = cluster.path.with_suffix(".rkestate")
    state = json.loads(path.read_text())
    for half in state.values():
        change(half)
    path.write_text(json.dumps(state))


def test_a_state_that_is_missing_stale_or_another_clusters_stops_rke(bare, rke):
    cluster = rke()
    bare.machines["rke-old"].answers_ssh = False
    play.add_gpu_node(bare).failed_with("rke cannot reach its Docker")
    edit_state(cluster, lambda half: half["rkeConfig"]["nodes"].pop())
    play.add_gpu_node(bare).failed_with("differs from the cluster's own copy")
    play.doctor(bare).failed_with("differs from the cluster's own copy")
    edit_state(cluster, lambda half: half["certificatesBundle"]["kube-ca"].update(certificatePEM="another"))
    play.add_gpu_node(bare, gpufleet_kubeconfig=str(bare.control_plane.kubeconfig)).failed_with(
        "leads to another cluster"
    )
    cluster.path.with_suffix(".rkestate").unlink()
    play.add_gpu_node(bare).failed_with("is missing or damaged")
    (bare.folder / "kube_config_cluster.yml").unlink()
    play.add_gpu_node(bare).failed_with("No new RKE cluster is made here")
    play.doctor(bare).failed_with("Check rke_config and rke_host")
    play.add_gpu_node(bare, rke_config=None).failed_with("rke_config is not set")
    assert "up --update-only" not in cluster.calls


def test_custom_certificates_and_an_external_cloud_provider_are_named(bare, rke):
    cluster = rke("services:\n  kubelet: {extra_args: {cloud-provider: external}}\n")
    edit_state(cluster, lambda half: half["certificatesBundle"]["kube-ca"].update(keyPEM=""))
    play.add_gpu_node(bare).failed_with("the cluster has custom certificates", "gives the kubelet a cloud-provider")
    assert cluster.calls == []


@pytest.mark.parametrize(("version", "by_sha1"), [("v1.3.9", True), ("v1.3.10", False)])
def test_an_old_rke_gets_sha1_signatures_and_a_docker_that_it_can_talk_to(bare, rke, version, by_sha1):
    rke("ignore_docker_version: true\n").version = version
    bare.machines["gpu-1"].install({"docker": "29.0.0"})
    plan = next(result for result in play.add_gpu_node(bare, check=True).results if "addon_versions" in result)
    assert plan["hosts"]["gpu-1"]["variables"]["rke_signs_with_sha1"] == by_sha1


def test_the_file_can_be_edited_alone(bare, rke):
    cluster, entry = rke(), {"address": "192.0.2.9", "user": "a", "role": ["worker"]}
    text = cluster.path.read_text()
    with Run(bare) as run:
        options = {"path": str(cluster.path), "nodes": [entry]}
        changes = [run.task("rke_config", check=check, **options)["changed"] for check in (True, False, False)]
        assert (changes, "192.0.2.9" in cluster.path.read_text()) == ([True, True, False], True)
        run.task("rke_config", state="absent", **options)
        run.task("rke_config", path=str(cluster.path), nodes=[{}])
    assert (cluster.path.read_text(), run.failure) == (text, "Each of nodes needs an address. Add it.")
