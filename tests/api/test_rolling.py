"""`upgrade`: the order, the jobs, and what becomes of a node that fails."""

import json
import time

import pytest

from .stage import playbooks as play
from .stage.client import until
from .stage.kubelets import STUBBORN
from .stage.machines import DRIVER as OLD
from .stage.run import Killed

NEW = "595.91.07"
GPU = {"nvidia.com/gpu": 1}
UPGRADE = "gpufleet.cluster/upgrade"


def upgrade(site, **options):
    return play.upgrade(site, **{"nvidia_driver_version": NEW, "gpufleet_job_timeout": 0, **options})


def at(action, stage, do):
    """Does something once, before that task."""
    pending = [do]

    def before(name, options):
        if (name, options.get("stage", options.get("state"))) == (action, stage) and pending:
            pending.pop()()

    return before


def kill():
    raise Killed


def record(site, node):
    return json.loads(site.client.node(node)["metadata"]["annotations"].get(UPGRADE, "null"))


def test_each_kind_has_a_canary_and_a_node_is_changed_only_once_it_is_closed_and_empty(site):
    scratch = [{"name": "cache", "emptyDir": {}}]
    served = site.users.service("web", "gpu-1", limits=GPU, volumes=scratch)
    site.users.service("database", "t4-1", kind="statefulsets")
    seen = []

    def look(name, options):
        if name == "node_checkpoint":
            node = options["plan"]["node_name"]
            seen.append(
                (
                    node in site.client.cordoned(),
                    record(site, node)["stage"],
                    node == "gpu-1" and site.users.pods("web"),
                )
            )

    run = upgrade(site, gpufleet_upgrade_batch="100%", before=look)
    run.succeeded(r"Draining gpu-1 of default/web-\S+ \(loses its emptyDir\)", "Draining t4-1 of default/database-0.")
    assert run.batches == [["gpu-1", "t4-1"], ["gpu-2"]]
    assert seen == [(True, "changing", set()), (True, "changing", False), (True, "changing", False)]
    assert (set(site.drivers().values()), site.client.cordoned(), record(site, "gpu-1")) == ({NEW}, [], None)
    assert until(lambda: site.users.pods("web")) != served
    assert "gpu_operator" in next(site.kubeconfig.parent.glob("hosts.values-*.yml")).read_text()


def test_check_mode_shows_the_plan_and_closes_nothing(site):
    site.users.job("training", "gpu-1", limits=GPU)
    site.users.service("web", "gpu-2", volumes=[{"name": "cache", "emptyDir": {}}])
    upgrade(site, check=True).succeeded(
        rf"gpu-2 driver {OLD} -> {NEW} yes yes 1 \(canary\) default/web-\S+ \(loses its emptyDir\) -",
        r"gpu-1 driver .* yes yes 3 - default/training-",
        "1. save an etcd snapshot",
    )
    assert (set(site.drivers().values()), site.client.cordoned()) == ({OLD}, [])
    assert not list(site.kubeconfig.parent.glob("*values*"))


def test_jobs_with_or_without_a_gpu_outlive_the_roll_and_their_nodes_return_to_service(site):
    jobs = {"training": site.users.job("training", "gpu-1", limits=GPU), "crunch": site.users.job("crunch", "t4-1")}
    upgrade(site).failed_with(
        "gpu-1: its upgrade, because after 0 s it still runs default/training-.*owners=ReplicaSet,Job",
        "t4-1: its upgrade, because after 0 s it still runs default/crunch-",
    )
    assert {name: site.users.pods(name) for name in jobs} == jobs
    assert (site.drivers(), site.client.cordoned()) == ({"gpu-1": OLD, "gpu-2": NEW, "t4-1": OLD}, [])


def test_a_node_is_closed_while_its_job_is_waited_for_and_upgraded_when_that_ends(site):
    site.users.job("training", "gpu-1", limits=GPU)

    def end_the_job():
        until(lambda: site.client.cordoned() == ["gpu-1"])
        time.sleep(2)
        assert site.drivers()["gpu-1"] == OLD
        site.users.finish("training")

    with site.meanwhile(end_the_job):
        upgrade(site, limit="gpu-1", gpufleet_job_timeout=60).succeeded()
    assert site.drivers()["gpu-1"] == NEW


def test_only_the_variable_evicts_a_job(site):
    site.users.job("training", "gpu-1", limits=GPU)
    upgrade(site, limit="gpu-1", gpufleet_evictable_owners="Job").succeeded()
    assert not site.users.pods("training")


def test_a_job_that_slips_onto_the_node_during_its_drain_is_waited_for(site):
    site.users.service("slow", "gpu-1", labels={STUBBORN: "true"})

    def slip_in():
        until(lambda: not site.users.pods("slow"))
        site.users.pod("late", None, nodeName="gpu-1")
        for pod in site.client.items("/api/v1/namespaces/default/pods?labelSelector=app=slow"):
            site.client.delete(f"/api/v1/namespaces/default/pods/{pod['metadata']['name']}")

    with site.meanwhile(slip_in):
        upgrade(site, limit="gpu-1").failed_with("it still runs default/late")
    assert site.drivers()["gpu-1"] == OLD


@pytest.mark.parametrize(
    ("obstacle", "cause"),
    [("budget", "its disruption budget allows no eviction"), ("stubborn", "it is still stopping")],
)
def test_a_node_that_cannot_be_emptied_is_left_as_it_was(site, obstacle, cause):
    served = site.users.service("web", "gpu-1", labels={STUBBORN: "true"} if obstacle == "stubborn" else {})
    if obstacle == "budget":
        site.users.protect("web")
    upgrade(site, limit="gpu-1", gpufleet_drain_timeout=0).failed_with(f"gpu-1 is not empty after 0 s. .*{cause}")
    assert (site.drivers()["gpu-1"], site.client.cordoned()) == (OLD, [])
    assert (site.users.pods("web") == served) == (obstacle == "budget")


def test_a_pod_that_the_api_refuses_to_evict_keeps_its_node_as_it_was(site):
    served = site.users.service("web", "gpu-1")
    site.users.protect("web")
    spec = {"minAvailable": 0, "selector": {"matchLabels": {"app": "web"}}}
    site.client.create("/apis/policy/v1/namespaces/default/poddisruptionbudgets", "second", spec=spec)
    upgrade(site, limit="gpu-1").failed_with("cannot be evicted: .*more than one PodDisruptionBudget")
    assert (site.drivers()["gpu-1"], site.client.cordoned(), site.users.pods("web")) == (OLD, [], served)


def test_a_process_outside_kubernetes_or_a_new_problem_keeps_a_drained_node_unchanged(site):
    site.machines["gpu-1"].gpu_users = "these processes use its GPUs: python (7)"
    fill_disk = at("upgrade_roll", "drain", lambda: site.machines["t4-1"].problems.append("its disk is full."))
    upgrade(site, limit="gpu-1,t4-1", before=fill_disk).failed_with(
        "gpu-1: its upgrade, because these processes use its GPUs", "t4-1: it was left as it was. its disk is full"
    )
    assert (set(site.drivers().values()), site.client.cordoned()) == ({OLD}, [])


def test_a_canary_that_fails_goes_back_and_stops_the_roll(site):
    site.machines["gpu-1"].broken = {"nvidia_driver": NEW}
    run = upgrade(site).failed_with(
        "gpu-1: .*does not compile. It is back in service", "gpu-2, t4-1: its upgrade, because the roll has stopped"
    )
    assert (run.batches, set(site.drivers().values()), site.client.cordoned()) == ([["gpu-1"]], {OLD}, [])


def test_a_node_that_loses_a_gpu_stays_closed_and_the_next_run_takes_it_last(site):
    lose_one = at("upgrade_roll", "hand_over", lambda: site.offer("gpu-1", gpu=1))
    run = upgrade(site, gpufleet_proof_timeout=1, before=lose_one)
    run.failed_with("It stays cordoned, since going back did not mend it: .*offers 1 nvidia.com/gpu instead of 2")
    assert (site.client.cordoned(), record(site, "gpu-1")["stage"], site.drivers()["gpu-1"]) == (
        ["gpu-1"],
        "failed",
        OLD,
    )
    play.site(site, limit="t4-1").succeeded("gpu-1: it is cordoned, since its upgrade is not finished")
    site.offer("gpu-1")
    assert upgrade(site).succeeded().batches == [["gpu-2"], ["t4-1"], ["gpu-1"]]
    assert site.client.cordoned() == []


def test_a_node_that_kept_its_old_version_is_not_called_upgraded(site):
    site.machines["t4-1"].install = lambda _versions: None
    upgrade(site, limit="t4-1").failed_with(f"it has nvidia_driver {OLD} instead of {NEW}")


def test_a_host_that_is_lost_in_its_upgrade_stays_closed_and_stops_the_roll(site):
    lose = at("node_checkpoint", "saved", site.machines["gpu-1"].power_off)
    upgrade(site, before=lose).failed_with(
        "gpu-1: it was lost during its upgrade", "gpu-2, t4-1: its upgrade, because the roll has stopped"
    )
    assert site.client.cordoned() == ["gpu-1"]


def test_a_killed_upgrade_is_listed_by_site_and_finished_first_by_the_next(site):
    upgrade(site, limit="gpu-2", before=at("upgrade_roll", "prove", kill))
    play.site(site).failed_with("gpu-2 yes, cordoned", "gpu-2: finish its upgrade, which was cut short")
    assert upgrade(site).succeeded().batches[0] == ["gpu-2"]
    assert site.client.cordoned() == []


@pytest.mark.parametrize("was_cordoned", [False, True])
def test_the_cordon_of_a_run_that_was_killed_while_it_waited_is_lifted_by_site(site, was_cordoned):
    waiting = {"format": 1, "stage": "waiting", "since": "2027-01-01", "was_cordoned": was_cordoned, "reason": ""}
    site.client.patch("/api/v1/nodes/gpu-1", metadata={"annotations": {UPGRADE: json.dumps(waiting)}})
    site.client.cordon("gpu-1")
    play.site(site, limit="t4-1").succeeded(
        "gpu-1: a run that did not finish has left it cordoned", "gpu-1 yes, cordoned"
    )
    play.site(site, check=True).succeeded("Would lift our cordon of gpu-1")
    assert site.client.cordoned() == ["gpu-1"]
    play.site(site).succeeded("Lifted our cordon of gpu-1")
    assert (site.client.cordoned(), record(site, "gpu-1")) == (["gpu-1"] if was_cordoned else [], None)


def test_a_cordoned_node_goes_last_and_stays_cordoned(site):
    site.client.cordon("gpu-1")
    site.users.job("training", "t4-1", limits=GPU)
    run = upgrade(site).failed_with(r"gpu-2 driver \S+ -> \S+ yes yes 1 \(canary\)", "gpu-1: goes last")
    assert (run.batches, site.client.cordoned()) == ([["gpu-2"], ["gpu-1"]], ["gpu-1"])


def port_down(site):
    site.machines["gpu-1"].survey.hcas[0].ports[0].state = "down"


SICKNESSES = {
    "port 1 .* is down": port_down,
    "logged Xid 48": lambda site: site.machines["gpu-1"].survey.xids.update({"0000:1a:00": [13, 48]}),
    "it offers 1 GPUs and has 2": lambda site: site.offer("gpu-1", gpu=1),
}


@pytest.mark.parametrize("cause", SICKNESSES)
def test_a_node_that_was_sick_is_listed_and_left_and_the_healthy_are_upgraded(site, cause):
    SICKNESSES[cause](site)
    run = upgrade(site, limit="gpu-1,gpu-2")
    run.failed_with(f"gpu-1: left out.*{cause}", f"gpu-1: its upgrade, because it was sick before the roll: .*{cause}")
    assert (run.batches, site.drivers()["gpu-1"], site.client.cordoned()) == ([["gpu-2"]], OLD, [])


def test_a_sick_node_goes_last_if_it_recovers_if_the_user_insists_or_if_it_lacks_its_driver(site):
    site.offer("gpu-1", gpu=0)
    recover = at("upgrade_roll", "prove", lambda: site.offer("gpu-1"))
    assert upgrade(site, limit="gpu-1,gpu-2", before=recover).succeeded().batches == [["gpu-2"], ["gpu-1"]]
    site.machines["gpu-1"].survey.driver = None
    assert upgrade(site, limit="gpu-1,gpu-2", nvidia_driver_version=OLD).succeeded().batches == [["gpu-2"], ["gpu-1"]]
    port_down(site)
    run = upgrade(site, limit="gpu-1,gpu-2", gpufleet_upgrade_sick=True).failed_with("It stays cordoned")
    assert run.batches == [["gpu-2"], ["gpu-1"]]


@pytest.fixture
def three_control_planes(site):
    for name in ("cp-2", "cp-3"):
        machine = site.add(name, "plain", ["kube_control_plane"])
        machine.install(site.machines["cp-1"].survey.versions)
        site.start_control_plane(machine, name, site.variables)
    site.variables["kubeadm_load_balancer_address"] = site.control_plane.address
    return site


def test_control_planes_go_first_and_singly(three_control_planes):
    run = play.upgrade(
        three_control_planes, limit="cp-1,cp-2,cp-3,t4-1", containerd_version="2.3.9", gpufleet_upgrade_batch=9
    )
    assert run.succeeded().batches == [["cp-1"], ["cp-2"], ["cp-3"], ["t4-1"]]


def test_no_control_plane_is_taken_out_while_another_is_down(three_control_planes):
    site = three_control_planes
    site.power_off("cp-3")
    run = play.upgrade(site, limit="cp-1,cp-2,t4-1", containerd_version="2.3.9")
    run.failed_with("cp-1, cp-2: its upgrade, because etcd could lose its quorum while cp-3 is not Ready")
    assert run.batches == [["t4-1"]]


def test_no_worker_gets_a_kubernetes_that_a_control_plane_has_yet_to_get(site):
    site.users.job("backup", None, nodeName="cp-1")
    run = play.upgrade(site, kubeadm_version="1.35.0", gpufleet_job_timeout=0)
    run.failed_with("cp-1: its upgrade, because after 0 s", "gpu-1.*: its upgrade, because the roll has stopped")
    assert run.batches == []


def test_a_worker_that_would_fall_too_far_behind_stops_a_new_kubernetes(site):
    site.machines["t4-1"].install({"kubeadm": "1.31.9"})
    site.machines["gpu-2"].install({"kubeadm": "1.32.0"})
    site.kubelets.round()
    run = play.upgrade(site, limit="cp-1", kubeadm_version="1.35.0")
    run.failed_with(
        't4-1: its kubelet 1.31.9 would be more than 3 minor versions behind .* kubeadm_version: "1.34" first'
    )
    assert not run.says("gpu-2")


def test_the_controller_is_never_rebooted(site):
    with open("/proc/sys/kernel/random/boot_id") as own:
        site.machines["t4-1"].survey.boot_id = own.read().strip()
    upgrade(site).failed_with("t4-1: its upgrade needs a reboot, and it is the controller")
