import pytest

from plugins.module_utils import control_plane, etcd, kubeadm_config
from plugins.module_utils.errors import Refusal
from plugins.module_utils.kubeadm_config import ClusterSettings, Tuning
from tests.unit.support import FakeHost

CLUSTER = ClusterSettings("c", "api:6443", "10.1.0.0/16", "10.2.0.0/16", {}, {}, {})
TUNING = Tuning({"Gate": True}, {"etcd": {"quota-backend-bytes": 1}}, ["api.example.com"], "mirror/k8s")
MEMBERS = [{"name": name, "peerURLs": [f"https://192.0.2.{number}:2380"]} for number, name in enumerate("abc", 1)]


@pytest.mark.parametrize(
    ("version", "api", "gates"),
    [
        ("1.30.4", "v1beta3", {"feature-gates": "Gate=true"}),
        ("1.31.0", "v1beta4", [{"name": "feature-gates", "value": "Gate=true"}]),
    ],
)
def test_the_config_api_follows_the_version_and_gates_reach_all_but_etcd(version, api, gates):
    document = kubeadm_config.cluster_document(CLUSTER, TUNING, version)
    assert document["apiVersion"] == f"kubeadm.k8s.io/{api}"
    assert [document[part]["extraArgs"] for part in ("apiServer", "controllerManager", "scheduler")] == [gates] * 3
    assert "Gate" not in str(document["etcd"])


def test_the_stored_tuning_opens_and_a_host_without_one_has_none(tmp_path):
    assert control_plane.applied(FakeHost(tmp_path)) == Tuning()
    assert control_plane.applied(FakeHost(tmp_path, {control_plane.TUNING: TUNING.encoded()})) == TUNING


def test_a_member_leaves_only_if_most_of_the_others_are_healthy():
    with pytest.raises(Refusal, match=r"lose its quorum.* a is not healthy"):
        etcd.removal_order(MEMBERS, ["b"], MEMBERS[1:])
    assert etcd.removal_order(MEMBERS, ["a", "192.0.2.2"], [MEMBERS[0], MEMBERS[2]]) == [MEMBERS[1], MEMBERS[0]]
