"""Every client waits out an API server that is starting, and no other."""

import time

import pytest

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.cluster.api import Api

from .stage import control_plane
from .stage import playbooks as play


def test_a_run_that_meets_a_starting_api_server_waits_for_it(site):
    site.control_plane.stop_program("kube-apiserver")
    with site.meanwhile(site.control_plane.start_api_server, after=1):
        play.remove_node(site, gpufleet_remove="t4-1").succeeded()
    assert not site.client.node("t4-1")
    # They would try again only after many seconds, which would fall to the next test.
    site.control_plane.restart_controllers()


@pytest.mark.parametrize(("token", "said"), [("nobodys-token", "forbidden"), ("expired", "Unauthorized")])
def test_what_a_ready_server_refuses_is_refused_at_once(bare, monkeypatch, token, said):
    servers = bare.control_plane
    path = bare.folder / "kubeconfig"
    path.write_text(control_plane.kubeconfig(f"https://{servers.address}:6443", servers.authority, token))
    monkeypatch.setattr(time, "sleep", lambda _seconds: pytest.fail("it waited"))
    with pytest.raises(Refusal, match=said):
        Api(str(path)).items("/api/v1/nodes")


def test_a_cluster_that_is_gone_is_one_clear_failure_or_is_replaced_on_bare_hosts(site):
    site.kubeconfig.write_text(site.kubeconfig.read_text().replace(":6443", ":1"))
    site.machines["cp-1"].answers_ssh = False
    play.site(site).failed_with("does not answer.* move .* away if its cluster is gone")
    site.machines["cp-1"].answers_ssh = True
    for machine in site.machines.values():
        machine.leave()
    play.site(site, check=True).succeeded("known after install")
