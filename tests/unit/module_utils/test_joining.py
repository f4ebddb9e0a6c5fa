"""A host's part in joining and leaving clusters that others built."""

import hashlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import departure, kubeadm, occupancy, rke2_release, ssh_account, yum
from plugins.module_utils.errors import Refusal
from plugins.module_utils.package_manager import Transaction
from plugins.module_utils.systems import System
from tests.lab.layout import run
from tests.unit.support import FakeHost

NODE = kubeadm.Registration("n1", "192.0.2.5", [])
CLUSTER = kubeadm.Invitation("api:6443", "ca", "t0k3n")
CENTOS = {"etc/os-release": 'ID="centos"\nVERSION_ID="7"\n'}
DEAD = "[base]\nmirrorlist=http://mirrorlist.centos.org/?repo=os\n"


def test_a_join_suits_an_older_kubeadm_and_the_clusters_kubelet_config(tmp_path):
    host = FakeHost(tmp_path, answers={"kubelet --version": "Kubernetes v1.28.2"})
    theirs = replace(
        CLUSTER, authority_path="/etc/kubernetes/ssl/ca.crt", cgroup_driver="cgroupfs", resolver_path="/run/x"
    )
    document = kubeadm.join_document(host, NODE, theirs, "/d")
    assert (document["apiVersion"], document["caCertPath"]) == ("kubeadm.k8s.io/v1beta3", theirs.authority_path)
    flags = {"node-ip": "192.0.2.5", "cgroup-driver": "systemd", "resolv-conf": "/etc/resolv.conf"}
    assert document["nodeRegistration"]["kubeletExtraArgs"] == flags


WORD = st.from_regex(r"[a-z][a-z0-9+.-]{0,40}", fullmatch=True)


@given(
    st.lists(st.tuples(WORD, st.sampled_from("03"), st.from_regex(r"[0-9][0-9.]{0,9}-[0-9]\.el7", fullmatch=True))),
    st.sampled_from([" ", "\n      "]),
)
def test_yums_list_is_read_wherever_it_breaks_its_lines(rows, gap):
    lines = [
        f"{name}.x86_64{gap}{epoch + ':' if epoch != '0' else ''}{version}{gap}@base\n" for name, epoch, version in rows
    ]
    assert yum.parse_list("Available Packages\n" + "".join(lines)) == [(*row, "x86_64") for row in rows]


def test_only_dead_repositories_give_way_to_the_vault(tmp_path):
    live = "[updates]\r\nbaseurl=http://mirror.example.com/7\r\n#mirrorlist=http://mirrorlist.centos.org/\r\n"
    off = "[plus]\nbaseurl=http://mirror.centos.org/centos/7\nenabled=0\n"
    host = FakeHost(tmp_path, {**CENTOS, "etc/yum.repos.d/a.repo": f"\ufeff{DEAD}{live}{off}"})
    assert yum.Yum(host, "https://vault").dead_repositories() == ["base"]


def test_yum_downgrades_in_its_own_way_and_with_the_hosts_own_release_in_reach(tmp_path):
    files = {**CENTOS, "etc/yum.repos.d/a.repo": DEAD, "etc/centos-release": "CentOS Linux release 7.6.1810 (Core)"}
    host = FakeHost(tmp_path, files, {"rpm --query --all": "docker-ce 3:26.1.4-1.el7 x86_64\n"})
    yum.Yum(host, "https://vault/").install(Transaction("docker", {"docker-ce": "3:19.03.15-3.el7", "dkms": None}))
    script = host.peek(*host.glob("/run/gpufleet/install-docker-*.sh"))
    assert "downgrade docker-ce-19.03.15-3.el7\n" in script
    assert script.endswith("install dkms")
    assert "baseurl=https://vault/7.6.1810/updates/" in host.peek("/run/gpufleet/yum/vault.repo")


def test_epel_7_is_in_the_archive():
    system = System({"id": "centos", "version": "7", "architecture": "x86_64"})
    assert system.repository("gpufleet_epel", "https://m/pub/epel").url == "https://m/pub/archive/epel/7/x86_64"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("allowusers ops\nallowusers a*@b", "AllowUsers"),
        ("authorizedkeysfile /etc/ssh/everyone", "no file of rke's own"),
    ],
)
def test_an_sshd_that_would_keep_rke_out_or_let_it_in_everywhere_is_refused(tmp_path, settings, cause):
    with pytest.raises(Refusal, match=cause):
        ssh_account.plan(FakeHost(tmp_path, answers={"sshd": settings}), "rke", ["ssh-ed25519 AAAA"])


def test_a_key_is_added_once_beside_the_others(tmp_path):
    answers = {"getent": "rke:x:1:1::/home/rke:/bin/sh", "id": "rke docker"}
    host = FakeHost(tmp_path, {"home/rke/.ssh/authorized_keys": "# ssh-ed25519 AAAA\nssh-rsa BBBB"}, answers)
    (step,) = ssh_account.plan(host, "rke", ["ssh-ed25519 AAAA", "ssh-rsa BBBB other"])
    step.apply()
    assert host.read("/home/rke/.ssh/authorized_keys") == "# ssh-ed25519 AAAA\nssh-rsa BBBB\nssh-ed25519 AAAA\n"


@pytest.mark.parametrize(("content", "cause"), [(b"other", "checksum"), (b"tarball", "is not RKE2 v2")])
def test_rke2_is_installed_only_with_its_checksum_and_at_the_servers_version(tmp_path, content, cause):
    listing = f"{hashlib.sha256(b'tarball').hexdigest()}  rke2.linux-amd64.tar.gz\r\n"
    files = {
        "var/cache/gpufleet/rke2/sha256sum-amd64.txt": listing,
        "var/cache/gpufleet/rke2/rke2.linux-amd64.tar.gz": "",
    }
    host = FakeHost(
        tmp_path, files, {"sha256sum": hashlib.sha256(content).hexdigest(), "/var/cache": "rke2 version v1 (x)"}
    )
    with pytest.raises(Refusal, match=cause):
        rke2_release.Release("v2", "", staged=True).install(host)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"etc/kubernetes/ssl/kube-ca.pem": "theirs"}, "another cluster"),
        ({"var/lib/etcd/member/x": ""}, "more than the worker"),
        ({}, "a Node that was not named"),
    ],
)
def test_only_the_named_worker_of_this_cluster_is_cleaned(tmp_path, files, cause):
    host = FakeHost(tmp_path, files, {"ip": "2: eth0    inet 192.0.2.5/24 scope global eth0"})
    with pytest.raises(Refusal, match=cause):
        departure.plan(host, departure.Leaver("rke", "ours", [] if files else ["192.0.2.5"]))


def test_a_volume_that_stays_mounted_is_never_emptied(tmp_path):
    files = {"var/lib/kubelet/pods/a/v/data": "", "proc/mounts": "nfs:/x /var/lib/kubelet/pods/a/v nfs rw 0 0\n"}
    host = FakeHost(tmp_path, files)
    with pytest.raises(Refusal, match="cannot be unmounted"):
        departure.plan(host, departure.Leaver("rke", "ours")).steps[0].apply()
    assert not any(command.startswith("find") for command in host.commands)


def test_a_host_whose_kubelet_is_another_node_is_not_cleaned(tmp_path):
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=system:node:gpu-2 -keyout -"
    host = FakeHost(tmp_path, {occupancy.KUBELET_CERTIFICATES[0]: run("openssl", *request.split())})
    with pytest.raises(Refusal, match="is the Node gpu-2, and not gpu-1"):
        departure.plan(host, departure.Leaver("kubeadm", "ours", node_name="gpu-1"))


MODERN_SSHD = {"sshd": "pubkeyacceptedalgorithms ssh-ed25519,rsa-sha2-512\n", "getent": "rke:x:1:1::/home/rke:/bin/sh"}


@pytest.mark.parametrize(
    ("key", "sha1", "is_let_in"),
    [("ssh-rsa A", True, True), ("ssh-rsa A", False, False), ("ssh-ed25519 A", True, False)],
)
def test_sha1_is_let_in_only_for_an_old_rke_with_an_rsa_key(tmp_path, key, sha1, is_let_in):
    steps = ssh_account.plan(FakeHost(tmp_path, {}, MODERN_SSHD), "rke", [key], sha1=sha1)
    edits = "".join(step.diff["after"] for step in steps if step.diff)
    assert ("Match User rke\n    PubkeyAcceptedAlgorithms +ssh-rsa\n" in edits) == is_let_in


def test_a_crypto_policy_against_sha1_is_refused_and_left_as_it_is(tmp_path):
    host = FakeHost(tmp_path, {"etc/os-release": "ID=rocky\nVERSION_ID=9.6\n"}, MODERN_SSHD)
    with pytest.raises(Refusal, match="ed25519 key"):
        ssh_account.plan(host, "rke", ["ssh-rsa A"], sha1=True)
    host.write(ssh_account.OPENSSL_POLICY, "rh-allow-sha1-signatures = yes\n")
    assert ssh_account.plan(host, "rke", ["ssh-rsa A"], sha1=True)
