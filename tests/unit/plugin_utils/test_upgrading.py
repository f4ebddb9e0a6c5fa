"""The order of a roll, and the changes that it refuses."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import certificates, checkpoint
from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.cluster import nodes, records
from plugins.plugin_utils.cluster.identity import Identity
from plugins.plugin_utils.cluster.state import ClusterState, NodeState
from plugins.plugin_utils.planning import settings, upgrade_rules
from plugins.plugin_utils.planning.fleet import Fleet
from plugins.plugin_utils.planning.inventory import Member
from plugins.plugin_utils.upgrading import gates, order, progress
from plugins.plugin_utils.upgrading.order import Candidate
from tests.lab.layout import run
from tests.unit.support import FakeHost

FLEETS = st.lists(st.tuples(st.sampled_from("abc"), st.booleans(), st.integers(0, 2)), max_size=12).map(
    lambda rows: [Candidate(f"n{number}", *row) for number, row in enumerate(rows)]
)


@given(FLEETS, st.integers(1, 5))
def test_control_planes_go_singly_and_first_and_no_kind_goes_before_its_canary(fleet, size):
    batches = order.forecast(fleet, size)
    number = {host: int(text.split()[0]) for host, text in batches.items()}
    servers, workers = ([one for one in fleet if one.control_plane == wanted] for wanted in (True, False))
    assert sorted(number[one.host] for one in servers) == list(range(1, len(servers) + 1))
    assert all(number[one.host] > len(servers) for one in workers)
    assert max(Counter(number.values()).values(), default=0) <= size
    for kind in {one.kind for one in workers}:
        canary, *others = sorted((one for one in workers if one.kind == kind), key=lambda one: number[one.host])
        assert "canary" in batches[canary.host]
        assert all(number[one.host] > number[canary.host] and one.jobs >= canary.jobs for one in others)


def test_a_node_that_was_out_of_service_is_no_canary_and_goes_after_the_busy_ones():
    fleet = [Candidate("sick", "a", late=True), Candidate("busy", "a", jobs=1), Candidate("alone", "b", late=True)]
    assert order.forecast(fleet, 5) == {"busy": "1 (canary)", "alone": "2", "sick": "3"}


def test_a_control_plane_that_is_closed_already_is_finished_before_another_is_closed():
    fleet = [Candidate("open", "a", control_plane=True), Candidate("closed", "a", True, closed=True, late=True)]
    assert [one.host for one in order.choose(fleet, set(), 5)] == ["closed"]


def test_a_busy_node_is_not_cordoned_while_an_idle_one_can_go():
    fleet = [Candidate("busy", "a", jobs=1), Candidate("idle", "b")]
    assert [one.host for one in order.choose(fleet, {"b"}, 2)] == ["idle"]


@pytest.mark.parametrize(("wanted", "size"), [(3, 3), ("3", 3), ("25%", 2), ("1 %", 1), ("100%", 10)])
def test_a_batch_is_a_count_or_a_share(wanted, size):
    assert order.batch_size(wanted, 10) == size


@pytest.mark.parametrize("wanted", [0, "0%", "101%", 0.25, "many", None])
def test_any_other_batch_is_refused(wanted):
    with pytest.raises(Refusal, match="Write a count"):
        order.batch_size(wanted, 10)


@pytest.mark.parametrize(
    ("variables", "problem"),
    [
        ({"kubeadm_version": "1.36"}, 'no minor version may be skipped. Set kubeadm_version: "1.35"'),
        ({"kubeadm_version": "1.34.1"}, "never downgraded"),
        ({"kubeadm_version": "1.35"}, "before this control plane"),
        ({"kubeadm_version": "1.34"}, None),
        ({"gpu_operator_version": "26.7.0"}, 'Set gpu_operator_version: "26.3"'),
        ({"gpu_operator_version": "26.3.3"}, None),
    ],
)
def test_a_path_that_skips_or_goes_back_is_refused(variables, problem):
    server = {"metadata": {"labels": {nodes.CONTROL_PLANE: ""}}, "status": {"nodeInfo": {"kubeletVersion": "v1.34.3"}}}
    cluster = ClusterState("1.34.3", Identity("kubeadm"), {"cp": NodeState(server)}, {"gpu_operator": "25.10.1"})
    fleet = Fleet([Member("worker", frozenset(), settings.read(variables))], cluster, upgrading=True)
    found = [text for rule in upgrade_rules.ALL for _host, text in rule(fleet)]
    assert [problem in text for text in found] == [True] * bool(problem)


def test_what_a_run_stored_in_format_1_opens():
    stored = {
        records.UPGRADE: '{"format":1,"reason":"","since":"2027-01-01","stage":"changing","was_cordoned":true}',
        records.GATE: '{"format":1,"gates":{"gpu":true}}',
    }
    node = {"metadata": {"name": "n", "annotations": stored}}
    assert (progress.Progress.on(node).was_cordoned, gates.on(node)) == (True, {"gpu": True})
    assert progress.unfinished(node) == ["finish its upgrade, which was cut short"]


def test_a_second_attempt_keeps_the_first_checkpoint_and_goes_back_to_its_config(tmp_path):
    paths = {"nvidia_container_toolkit": "/etc/toolkit.toml"}
    host = FakeHost(tmp_path, {"etc/toolkit.toml": "old"})
    assert checkpoint.save(host, "a", paths)
    host.write("/etc/toolkit.toml", "new")
    assert not checkpoint.save(host, "a", paths)
    checkpoint.restore(host, "a", {"layers": {}, "configs": paths})
    assert (host.peek("/etc/toolkit.toml"), json.loads(host.peek(checkpoint.PATH))["format"]) == ("old", 1)


@pytest.mark.parametrize("days", [1, 365, 20000])
def test_a_certificates_times_are_read_and_a_fresh_one_is_not_renewed(tmp_path, days):
    request = f"req -x509 -newkey ed25519 -nodes -subj /CN=a -keyout {tmp_path}/key -days {days}"
    pem = run("openssl", *request.split())
    start, end = certificates.validity(pem)
    assert (end - start).days == days
    assert certificates.expiry(FakeHost(tmp_path, {"etc/kubernetes/pki/apiserver.crt": pem})) is None
