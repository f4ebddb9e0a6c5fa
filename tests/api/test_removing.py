"""`remove_node` and `reset`."""

import time

import pytest

from .stage import playbooks as play
from .stage.client import until


def remove(site, names, **options):
    return play.remove_node(site, gpufleet_remove=names, **{"gpufleet_job_timeout": 0, **options})


def nodes(site):
    return [node["metadata"]["name"] for node in site.client.items("/api/v1/nodes")]


def test_only_the_named_nodes_go_and_check_mode_says_what_they_lose(site):
    served = site.users.service("web", "gpu-1", volumes=[{"name": "cache", "emptyDir": {}}])
    job = site.users.job("training", "gpu-2")
    planned = remove(site, "gpu-1,gpu-2", check=True).succeeded().everything
    assert all(
        step in planned for step in ("(loses its emptyDir)", "wait for default/training", "delete the Node gpu-1")
    )
    assert (site.users.pods("web"), site.client.cordoned(), len(nodes(site))) == (served, [], 4)
    remove(site, "gpu-1").succeeded(r"Draining gpu-1 of default/web-\S+ \(loses its emptyDir\)")
    assert (nodes(site), site.users.pods("web"), site.users.pods("training")) == (["cp-1", "gpu-2", "t4-1"], set(), job)
    assert remove(site, "gpu-1").succeeded().changes == 0


@pytest.mark.parametrize(("start", "kind"), [("job", "Job"), ("pod", "Pod")])
def test_a_job_keeps_all_named_nodes_in_the_cluster_until_the_user_says_otherwise(site, start, kind):
    job, served = getattr(site.users, start)("work", "gpu-1"), site.users.service("web", "t4-1")
    site.client.cordon("gpu-2")
    remove(site, "t4-1,gpu-1,gpu-2").failed_with(
        f"No node was removed. gpu-1: after 0 s it still runs default/work.*gpufleet_evictable_owners=ReplicaSet,{kind}"
    )
    assert (site.users.pods("work"), site.users.pods("web"), site.client.cordoned()) == (job, served, ["gpu-2"])
    remove(site, "gpu-1", gpufleet_evictable_owners=f"ReplicaSet,{kind}").succeeded()
    assert "gpu-1" not in nodes(site)


def test_a_job_is_waited_for_behind_a_cordon(site):
    site.users.job("training", "gpu-1", limits={"nvidia.com/gpu": 2})

    def end_the_job():
        until(lambda: site.client.cordoned() == ["gpu-1"])
        time.sleep(2)
        assert site.users.pods("training")
        site.users.finish("training")

    with site.meanwhile(end_the_job):
        remove(site, "gpu-1", gpufleet_job_timeout=60).succeeded()
    assert "gpu-1" not in nodes(site)


def test_a_budget_keeps_a_live_node_but_not_a_dead_one(site):
    site.users.service("web", "gpu-1")
    site.users.job("training", "gpu-2")
    site.users.protect("web")
    remove(site, "gpu-1", gpufleet_drain_timeout=0).failed_with("No node was removed.*budget allows no eviction")
    assert site.client.cordoned() == []
    site.power_off("gpu-1")
    site.power_off("gpu-2")
    site.unlist("gpu-2")
    remove(site, "gpu-1,gpu-2").succeeded("it was not reached, so it was not cleaned")
    assert nodes(site) == ["cp-1", "t4-1"]


def test_a_host_whose_kubelet_is_dead_may_still_run_jobs(site):
    site.users.job("training", "gpu-1")
    site.machines["gpu-1"].kubelet_runs = False
    site.kubelets.round()
    remove(site, "gpu-1").failed_with("it still runs default/training")


def test_what_cannot_be_removed_is_refused_together(site):
    remove(site, "cp-1,gpu-1,gpu-9", limit="cp-1").failed_with(
        "cp-1: no other control plane of the inventory is Ready",
        "gpu-1: it is outside --limit",
        "gpu-9: it is neither a host of the inventory nor a Node",
    )
    assert (len(nodes(site)), site.client.cordoned()) == (4, [])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "Run it with -e gpufleet_confirm=gpufleet"),
        ({"gpufleet_confirm": "other"}, "Run it with -e gpufleet_confirm=gpufleet"),
        ({"gpufleet_confirm": "other", "kubeadm_cluster_name": "other"}, "cp-1: its cluster is not named other"),
        ({"gpufleet_confirm": "gpufleet", "limit": "gpu-1"}, "cp-1, gpu-2, t4-1: outside --limit"),
        ({"gpufleet_confirm": "gpufleet", "limit": "cp-1"}, "gpu-1, gpu-2, t4-1: outside --limit"),
    ],
)
def test_reset_needs_the_clusters_name_and_all_its_hosts(site, options, said):
    play.reset(site, **options).failed_with(said)
    assert all(machine.survey.membership for machine in site.machines.values())


def test_reset_leaves_a_control_plane_that_others_made(site):
    site.machines["cp-1"].survey.built_cluster = None
    play.reset(site, gpufleet_confirm="gpufleet").failed_with("cp-1: site did not make this control plane")


def test_reset_keeps_the_kubeconfig_until_every_host_is_clean(site):
    assert play.reset(site, gpufleet_confirm="gpufleet", check=True).succeeded().changes == 1
    site.machines["t4-1"].answers_ssh = False
    play.reset(site, gpufleet_confirm="gpufleet").succeeded("t4-1: not cleaned")
    assert site.kubeconfig.exists()
    site.machines["t4-1"].answers_ssh = True
    play.reset(site, gpufleet_confirm="gpufleet").succeeded()
    assert not site.kubeconfig.exists()
    assert len(list(site.kubeconfig.parent.glob("hosts.kubeconfig.gpufleet-*"))) == 1
