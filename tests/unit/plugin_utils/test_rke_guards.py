"""On states as the real RKE v1.1.2 writes them, where SAMPLE_DATA has those, and on a small one of the same shape."""

import copy
import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from plugins.module_utils import rke_cluster
from plugins.module_utils.errors import Refusal
from plugins.module_utils.host import Host
from plugins.module_utils.survey import Survey
from plugins.plugin_utils.planning import compatibility, settings
from plugins.plugin_utils.planning.inventory import Member
from plugins.plugin_utils.rke import entries, guards

NEW = "192.0.2.82"


def small_state(*numbers):
    nodes = [{"address": f"192.0.2.{n}", "hostnameOverride": f"192.0.2.{n}", "role": ["worker"]} for n in numbers]
    config = {
        "nodes": nodes,
        "kubernetesVersion": "v1.17.5-rancher1-1",
        "authentication": {"sans": ["a"]},
        "services": {"kubelet": {}},
    }
    bundle = {
        name: {"certificatePEM": name, "keyPEM": "s3cr3t"} for name in ("kube-ca", "kube-apiserver", "kube-admin")
    }
    return json.dumps(
        {f"{half}State": {"rkeConfig": config, "certificatesBundle": bundle} for half in ("current", "desired")}
    )


def live(name, ready="True"):
    return {
        "metadata": {"labels": {"kubernetes.io/hostname": name}},
        "status": {"conditions": [{"type": "Ready", "status": ready}]},
    }


@pytest.fixture(params=["small", "real"])
def evidence(request):
    texts = [small_state(80, 81), small_state(80, 81, 82)]
    if request.param == "real":
        folder = request.getfixturevalue("samples") / "rke-observed"
        texts = [(folder / f"cluster.{when}.rkestate").read_text() for when in ("before", "after")]
    before, after = map(rke_cluster.summarize, texts)
    nodes = [live("192.0.2.80"), live("192.0.2.81")]
    return guards.Evidence("f", {}, before, copy.deepcopy(before), after["desired"], nodes, {NEW})


def test_our_own_entry_and_a_new_admin_certificate_are_no_difference(evidence):
    evidence.wanted["certificates"]["kube-admin"] = "new"
    evidence.wanted["config"]["ignoreDockerVersion"] = evidence.wanted["config"].get("ignoreDockerVersion", False)
    assert guards.review(evidence) == []
    assert not guards.is_stale(evidence.state, evidence.saved, {NEW})


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda config: config["nodes"].pop(1), "192.0.2.81 is missing from f, so rke would delete it"),
        (lambda config: config["nodes"][1].update(role=["etcd"]), "192.0.2.81 in f has another role"),
        (lambda config: config["nodes"][2].update(address="other"), "other is in f but not in the cluster's state"),
        (lambda config: config["authentication"]["sans"].append("s3cr3t"), "applied in authentication.sans"),
        (
            lambda config: config["services"]["kubelet"].update(extraArgs={"max-pods": "0"}),
            "kubelet.extraArgs.max-pods",
        ),
        (lambda config: config.pop("authentication"), "applied in authentication.sans"),
        (lambda config: config.update(kubernetesVersion="v1.17.6"), "but this rke's default is at v1.17.6"),
    ],
)
def test_any_other_difference_is_named(evidence, change, problem):
    change(evidence.wanted["config"])
    (found,) = guards.review(evidence)
    assert problem in found
    assert "s3cr3t" not in found


def test_a_certificate_that_would_be_reissued_is_refused(evidence):
    evidence.wanted["certificates"]["kube-apiserver"] = "new"
    assert "would reissue kube-apiserver" in guards.review(evidence)[0]


def test_the_live_nodes_must_be_those_of_the_state_and_ready(evidence):
    found = guards.review(replace(evidence, nodes=[live("192.0.2.80", "Unknown"), live("stray"), live(NEW, "Unknown")]))
    assert [problem.split(",")[0].split(" in ")[0] for problem in found] == [
        "192.0.2.80 is not Ready",
        "192.0.2.81 has no Node",
        "the Node stray is",
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda state: state["current"]["config"]["nodes"].pop(),
        lambda state: state["current"]["certificates"].update({"kube-apiserver": "older"}),
        lambda state: state["desired"].update(authority="another"),
    ],
)
def test_a_state_that_is_not_the_clusters_own_is_stale(evidence, change):
    change(evidence.state)
    assert guards.is_stale(evidence.state, evidence.saved, {NEW})


def test_rotation_is_refused_even_if_its_key_is_empty():
    plain = {"has_authority_key": True, "config": {"prefixPath": "/", "cloudProvider": {}}}
    assert "rotate_certificates" in next(guards.unsupported("f", {"rotate_certificates": {}}, plain))
    assert list(guards.unsupported("f", {"rotate_certificates": None}, plain)) == []


@pytest.mark.parametrize("text", [None, "", "{", "[]", '{"desiredState": {}, "currentState": {}}'])
def test_what_rke_would_take_for_no_state_is_none(text):
    assert rke_cluster.summarize(text) is None


def test_a_summary_has_no_key_and_only_the_current_state_forgets_a_node():
    assert "s3cr3t" not in json.dumps(rke_cluster.summarize(small_state(80)))
    halves = rke_cluster.summarize(rke_cluster.forget(small_state(80, 82), [NEW]))
    assert [len(halves[half]["config"]["nodes"]) for half in ("current", "desired")] == [1, 2]


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "c.yml").write_text("nodes:\n")
    (tmp_path / "c.rkestate").write_text(small_state(80))
    (tmp_path / "rke").write_text("#!/bin/sh\necho 'level=fatal msg=\"etcd is down\"'; exit 1\n")
    (tmp_path / "rke").chmod(0o755)
    return rke_cluster.Cluster(Host(), str(tmp_path / "c.yml"), "./rke")


def test_a_second_run_and_a_file_that_changed_meanwhile_are_refused(cluster):
    fingerprint = cluster.read()["fingerprint"]
    with cluster.alone(), pytest.raises(Refusal, match="Another run"), cluster.alone():
        pass
    Path(cluster.path).write_text("nodes: # edited\n")
    with pytest.raises(Refusal, match="changed during this run"), cluster.alone(fingerprint):
        pass


def test_a_snapshot_that_fails_stops_the_run_after_the_backups(cluster):
    with pytest.raises(Refusal, match=r"snapshot-save` failed:\n.*etcd is down"):
        cluster.secure(None)
    assert len([name for name in os.listdir(cluster.folder) if name.endswith("~")]) == 2


def test_docker_is_the_old_nodes_series_or_one_that_this_rke_lists():
    assert entries.accepted_docker("v1.1.2", "1.17.6", ["18.9.9"])[:2] == ["18.09", "19.03"]
    assert "20.10" not in entries.accepted_docker("v1.1.2", "1.17.6", [])
    assert entries.accepted_docker("v1.6.3", "1.28.1", [])[0] == "27.2"


def member(system="centos", **variables):
    survey = Survey(system={"id": system}, default_interface="eth0", addresses={"192.0.2.9": "eth0"})
    return Member("GPU-9", frozenset(), settings.read(variables), survey, "gpu-9.example.com")


def test_a_new_entry_follows_the_last_workers_but_is_not_root_on_centos():
    typed = [
        {
            "address": "a",
            "hostname_override": "a",
            "user": "root",
            "role": ["worker"],
            "ssh_key_path": "k",
            "labels": {"a": "b"},
        }
    ]
    expected = {"address": "192.0.2.9", "hostname_override": "gpu-9", "role": ["worker"], "ssh_key_path": "k"}
    assert entries.entry_for(member(), typed, "f") == {**expected, "user": "rke"}
    assert entries.entry_for(member("ubuntu"), typed, "f") == {**expected, "user": "root"}


def test_a_typed_entry_is_ours_unless_it_is_more_than_a_worker():
    typed = {"address": "GPU-9.example.com", "user": "docker", "role": ["worker"]}
    assert entries.entry_for(member(), [typed], "f") is typed
    with pytest.raises(Refusal, match="other roles"):
        entries.entry_for(member(), [{**typed, "role": ["worker", "etcd"]}], "f")


def test_a_new_entry_has_a_public_and_a_private_address_where_the_old_ones_do():
    old = [{"address": "203.0.113.5", "internal_address": "10.1.0.5", "user": "docker", "role": ["worker"]}]
    addresses = {"203.0.113.9": "eth0", "10.1.0.9": "eth1"}
    survey = Survey(system={"id": "ubuntu"}, default_interface="eth0", addresses=addresses)
    survey.prefix_lengths = dict.fromkeys(addresses, 24)
    entry = entries.entry_for(Member("new", frozenset(), settings.read({}), survey, "198.51.100.9"), old, "f")
    assert (entry["address"], entry["internal_address"]) == ("198.51.100.9", "10.1.0.9")


@pytest.mark.parametrize(
    ("rke", "kubernetes", "takes_29"),
    [("1.1.2", "1.17.5", False), ("1.4.19", "1.23.16", False), ("1.4.19", "1.24.17", True)],
)
def test_ignore_docker_version_does_not_let_in_a_docker_that_refuses_the_old_api(rke, kubernetes, takes_29):
    accepted = entries.accepted_docker(rke, kubernetes, ["20.10.24"], unchecked=True)
    assert [not compatibility.check_docker(version, accepted) for version in ("28.5.1", "29.0.0")] == [True, takes_29]
    assert accepted[:1] == ([] if takes_29 else ["20.10"])


OWN_ENTRY = {"address": "192.0.2.9", "user": "docker", "role": ["worker"]}


@pytest.mark.parametrize(
    ("typed", "variables", "said"),
    [
        ([OWN_ENTRY, {**OWN_ENTRY, "address": "gpu-9"}], {}, "both seem to be this host"),
        ([{**OWN_ENTRY, "user": "root"}], {}, "RKE cannot use root"),
        ([OWN_ENTRY], {"rke_user": "other"}, "rke_user is not the user of its entry"),
    ],
)
def test_a_typed_entry_that_cannot_work_is_refused(typed, variables, said):
    with pytest.raises(Refusal, match=said):
        entries.entry_for(member(**variables), typed, "f")


def test_a_new_entry_spells_out_what_the_old_ones_do():
    old = [{"address": "10.1.0.5", "internal_address": "10.1.0.5", "port": "22", "user": "docker", "role": ["worker"]}]
    entry = entries.entry_for(member(), old, "f")
    assert (entry["address"], entry["internal_address"], entry["port"]) == ("192.0.2.9", "192.0.2.9", "22")
