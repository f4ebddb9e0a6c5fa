"""One changing run at a time."""

import itertools
from contextlib import contextmanager

import pytest

from plugins.plugin_utils.cluster import lease

from .stage import playbooks as play
from .stage.client import until
from .stage.run import LEASE, Run

CHANGING = {
    "site": {},
    "add_gpu_node": {},
    "upgrade": {"nvidia_driver_version": "595"},
    "remove_node": {"gpufleet_remove": "t4-1"},
    "reset": {"gpufleet_confirm": "gpufleet"},
    "verify": {},
}


def hold(site, seconds):
    site.client.create(
        LEASE.rpartition("/")[0], "gpufleet", spec={"holderIdentity": "elsewhere", "leaseDurationSeconds": seconds}
    )


@contextmanager
def another_run(site):
    hold(site, 60)
    renewals = itertools.count()
    with site.watching(lambda: site.client.patch(LEASE, spec={"leaseTransitions": next(renewals)})):
        yield


@pytest.mark.parametrize("playbook", CHANGING)
def test_a_changing_playbook_stays_out_while_another_run_is_alive(site, playbook):
    if playbook == "add_gpu_node":
        site.add("t4-2", "t4")
    with another_run(site):
        run = getattr(play, playbook)(site, **CHANGING[playbook])
    assert run.failed_with("Another run is changing this cluster: elsewhere").changes == 0
    assert site.client.get(LEASE)["spec"]["holderIdentity"] == "elsewhere"
    assert site.machines["t4-1"].survey.membership


def test_reading_needs_no_lease(site):
    with another_run(site):
        play.site(site, check=True).succeeded()
        play.doctor(site).succeeded()


def test_the_first_run_takes_it_as_soon_as_there_is_an_api(bare):
    bare.add("cp-1", "plain", ["kube_control_plane", "kube_node"])
    with another_run(bare):
        play.site(bare).failed_with("Another run is changing this cluster")
    assert not bare.client.get("/api/v1/namespaces/kube-flannel")


def test_a_dead_runs_lease_is_taken_over_and_given_back(site):
    hold(site, 1)
    play.site(site, limit="cp-1").succeeded("Waiting to see whether the run elsewhere is still alive")
    assert not site.client.get(LEASE)


def test_it_is_renewed_while_the_run_lasts_and_never_taken_back_from_another(site, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 0.1)
    with Run(site) as run:
        run.task("cluster_lease", kubeconfig=str(site.kubeconfig))
        first = site.client.get(LEASE)["spec"]
        run.task("cluster_lease", kubeconfig=str(site.kubeconfig))
        until(lambda: site.client.get(LEASE)["spec"]["renewTime"] > first["renewTime"])
        site.client.patch(LEASE, spec={"holderIdentity": "elsewhere"})
    with pytest.raises(AssertionError, match="timed out"):
        until(lambda: (site.client.get(LEASE) or {}).get("spec", {}).get("holderIdentity") != "elsewhere", 0.5)


@pytest.mark.parametrize("playbook", ["upgrade", "remove_node"])
def test_a_run_that_has_lost_it_drains_nothing(site, playbook):
    site.users.job("training", "t4-1")

    def steal(_action, options):
        if options.get("stage") == "drain":
            site.client.patch(LEASE, spec={"holderIdentity": "elsewhere"})

    getattr(play, playbook)(site, before=steal, **CHANGING[playbook]).failed_with(
        "Another run is changing this cluster"
    )
    assert site.client.cordoned() == []
