"""A host is acted on only as the Node that it is, in the cluster that the inventory means."""

import pytest

from .stage import control_plane
from .stage import playbooks as play

CHANGING = {
    "site": {},
    "upgrade": {"nvidia_driver_version": "595"},
    "remove_node": {"gpufleet_remove": "gpu-1"},
    "reset": {"gpufleet_confirm": "gpufleet"},
}


def is_untouched(site):
    names = [node["metadata"]["name"] for node in site.client.items("/api/v1/nodes")]
    is_whole = names == ["cp-1", "gpu-1", "gpu-2", "t4-1"] and not site.client.cordoned()
    return is_whole and all(
        site.machines[name].survey.membership and site.machines[name].reboots <= 1 for name in names
    )


@pytest.mark.parametrize("playbook", [*CHANGING, "doctor", "verify"])
def test_swapped_addresses_are_refused(site, playbook):
    site.swap_addresses("gpu-1", "gpu-2")
    limit = "gpu-1" if playbook in ("upgrade", "verify") else None
    run = getattr(play, playbook)(site, limit=limit, **CHANGING.get(playbook, {}))
    run.failed_with("gpu-1.* (machine|address) of the Node gpu-2")
    assert is_untouched(site)


@pytest.mark.parametrize("playbook", ["site", "add_gpu_node"])
def test_a_second_name_for_a_machine_is_refused_at_once(site, playbook):
    site.list("old-gpu", site.machines["gpu-2"].address, site.groups["gpu-2"])
    run = getattr(play, playbook)(site, limit="old-gpu")
    assert run.failed_with("old-gpu: its address leads to the machine of the Node gpu-2").changes == 0


def test_a_renamed_host_is_refused_and_the_advice_settles_it(site):
    site.list("new-name", site.machines["t4-1"].address, site.groups["t4-1"])
    site.unlist("t4-1")
    play.site(site, check=True).failed_with("new-name: .* set kubeadm_node_name: t4-1")
    play.remove_node(site, gpufleet_remove="new-name").failed_with("which was not named")
    site.hosts["new-name"]["kubeadm_node_name"] = "t4-1"
    play.site(site).succeeded()


def test_a_blank_machine_at_a_dead_nodes_address_is_refused(site):
    site.power_off("t4-1")
    site.unlist("t4-1")
    address = site.machines.pop("t4-1").address
    blank = site.add("t4-2", "t4", ansible_host=address)
    blank.address, blank.survey.addresses = address, {address: "eth0"}
    play.site(site).failed_with("t4-2: it has the address of the Node t4-1")


def test_a_stale_line_removes_no_node_that_was_not_named(site):
    job = site.users.job("training", "gpu-2")
    site.list("old-gpu", site.machines["gpu-2"].address, site.groups["gpu-2"])
    play.remove_node(site, gpufleet_remove="old-gpu").failed_with("old-gpu: it has the address of the Node gpu-2")
    assert is_untouched(site)
    assert site.users.pods("training") == job


def become_another_site(site):
    """Its hosts have the same names and are dead, and its kubeconfig is by mistake that of the live cluster."""
    for number, host in enumerate(site.hosts, 100):
        site.hosts[host]["ansible_host"] = f"{site.control_plane.network}.{number}"
    site.variables["gpufleet_kubeconfig"] = str(site.kubeconfig)


@pytest.mark.parametrize("playbook", ["remove_node", "upgrade", "site", "add_gpu_node", "doctor"])
def test_a_kubeconfig_of_another_cluster_than_the_control_planes_is_refused(site, playbook):
    become_another_site(site)
    other = site.add("other-cp", "plain", ["kube_control_plane"])
    authority = control_plane.certificate(site.folder, "other").read_text()
    other.admin_conf = control_plane.kubeconfig(f"https://{other.address}:6443", authority)
    other.survey.membership, other.survey.built_cluster, other.kubelet_runs = "kubeadm", {"settings": {}}, False
    getattr(play, playbook)(site, gpufleet_remove="gpu-1").failed_with("other-cp: it runs another cluster")
    assert is_untouched(site)


def test_with_no_control_plane_to_ask_the_addresses_and_the_name_must_fit(site):
    become_another_site(site)
    play.remove_node(site, gpufleet_remove="gpu-1").failed_with("cp-1: it gave no credentials, and no control plane")
    site.unlist("cp-1")
    play.remove_node(site, gpufleet_remove="gpu-1", kubeadm_cluster_name="b").failed_with(
        "leads to the cluster gpufleet"
    )
    play.remove_node(site, gpufleet_remove="gpu-1").failed_with("gpu-1: it does not answer, but its Node is Ready")
    site.power_off("gpu-1")
    play.remove_node(site, gpufleet_remove="gpu-1").failed_with("the Node of its name has another address")
    assert is_untouched(site)


def test_a_host_of_another_cluster_is_never_taken_in_or_reset(site):
    stranger = site.add("stranger", "plain")
    stranger.survey.membership, stranger.survey.cluster_authority, stranger.kubelet_runs = "k3s", "theirs", False
    play.site(site).failed_with("stranger: it belongs to another k3s cluster")
    play.reset(site, gpufleet_confirm="gpufleet").failed_with("stranger: it belongs to another cluster")
    assert is_untouched(site)


def test_a_controller_that_has_never_run_gets_the_credentials_from_outside_the_limit(site):
    site.kubeconfig.unlink()
    play.site(site, limit="gpu-1", check=True).succeeded("gpu-1 yes .* read only")
    play.doctor(site, limit="gpu-1").succeeded("1 node, 0 faults")
    assert not site.kubeconfig.exists()
    play.upgrade(site, limit="gpu-1", nvidia_driver_version="595.91.07").succeeded("gpu-1 is upgraded and proven")
    assert site.kubeconfig.exists()


def test_without_credentials_no_member_is_said_to_belong_to_another_cluster(site):
    site.kubeconfig.unlink()
    site.machines["cp-1"].answers_ssh = False
    run = play.site(site, limit="gpu-1").failed_with("cp-1: it was not reached, and there is no kubeconfig yet")
    assert not run.says("another")
    play.remove_node(site, gpufleet_remove="t4-1").failed_with("cp-1: it cannot be reached.* no way to the cluster")


def test_any_control_plane_that_answers_gives_the_credentials(site):
    site.kubeconfig.unlink()
    dead = site.add("cp-0", "plain", ["kube_control_plane"])
    dead.install(site.machines["cp-1"].survey.versions)
    site.start_control_plane(dead, "cp-0", site.variables)
    site.power_off("cp-0")
    site.groups = {"cp-0": site.groups.pop("cp-0"), **site.groups}
    play.remove_node(site, gpufleet_remove="cp-0").succeeded("cp-0: it was not reached, so it was not cleaned")
    assert is_untouched(site)


def test_another_machine_never_takes_the_name_of_a_ready_node(site):
    site.unlist("gpu-1")
    site.list("gpu-1", site.add("spare", "t4").address, ["kube_node"])
    site.unlist("spare")
    play.site(site).failed_with("gpu-1: the cluster has a Ready node of this name, and it is another machine")
    assert is_untouched(site)


def test_a_control_plane_that_is_listed_as_a_worker_is_refused(site):
    machine = site.add("cp-2", "plain", ["kube_node"])
    machine.install(site.machines["cp-1"].survey.versions)
    site.start_control_plane(machine, "cp-2", site.variables)
    assert play.site(site).failed_with("cp-2: it runs the control plane. Check its groups").changes == 0


def test_what_a_cluster_was_made_with_cannot_change(site):
    run = play.site(site, kubeadm_service_subnet="10.97.0.0/16")
    assert run.failed_with("kubeadm_service_subnet is not what the cluster was made with").changes == 0
