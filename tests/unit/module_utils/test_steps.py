import pytest

from plugins.module_utils import files, kubeadm, redact
from plugins.module_utils.errors import Refusal
from plugins.module_utils.steps import Disturbs, Plan, Step, converge
from tests.unit.support import FakeHost

MEMBER = {"etc/kubernetes/kubelet.conf": ""}
NODE = kubeadm.Registration("n1", "192.0.2.5", [])
CLUSTER = kubeadm.ClusterSettings("c", "api:6443", "10.1.0.0/16", "10.2.0.0/16", {}, {}, {})


def applied(host, disturb=False, check_mode=False):
    done = []
    steps = [Step(level.name, lambda level=level: done.append(level.name), level) for level in Disturbs]
    result = converge(host, Plan(steps, ["new driver"]), disturb=disturb, check_mode=check_mode)
    return done, result


def training(root, cgroup):
    host = FakeHost(root, {"dev/nvidiactl": "", "proc/7/comm": "python", "proc/7/cgroup": cgroup, "proc/7/fd/0": ""})
    host.path("/proc/7/fd/9").symlink_to("/dev/nvidia3")
    return host


def test_a_new_host_takes_everything_and_check_mode_nothing(tmp_path):
    assert applied(FakeHost(tmp_path))[0] == ["NONE", "RESTART", "REBOOT"]
    done, result = applied(FakeHost(tmp_path), check_mode=True)
    assert (done, result["changed"], result["reboot"]) == ([], True, ["new driver"])


def test_a_cluster_member_takes_only_what_is_harmless(tmp_path):
    done, result = applied(FakeHost(tmp_path, MEMBER))
    assert (done, result["pending"], result["reboot"]) == (["NONE"], ["RESTART", "REBOOT", "reboot (new driver)"], [])
    assert len(applied(FakeHost(tmp_path, MEMBER), disturb=True)[0]) == 3


@pytest.mark.parametrize(("cgroup", "allowed"), [("0::/slurm", ["NONE", "RESTART"]), ("0::/docker-1.scope", ["NONE"])])
def test_a_host_with_gpu_processes_is_never_rebooted(tmp_path, cgroup, allowed):
    done, result = applied(training(tmp_path, cgroup), disturb=True)
    assert (done, result["reboot"]) == (allowed, [])
    assert "python (7)" in result["held_back_because"]


def test_the_device_plugin_is_no_job(tmp_path):
    host = training(tmp_path, "0::/kubepods")
    host.write("/proc/7/comm", "nvidia-device-p")
    assert len(applied(host)[0]) == 3


def test_a_run_killed_after_a_write_still_owes_the_restart(tmp_path):
    host, restarts = FakeHost(tmp_path), []
    then = files.FollowUp("restart", "restart", lambda: restarts.append(1))
    files.own_file(host, "/etc/x.conf", "a\n", then)[0].apply()
    assert files.own_file(host, "/etc/x.conf", "a\n", then) == []
    files.follow_up(host, then, [])[0].apply()
    assert (restarts, files.follow_up(host, then, [])) == ([1], [])


def test_an_edit_keeps_the_mode_and_the_link_and_leaves_a_backup(tmp_path):
    host = FakeHost(tmp_path, {"real": "old"})
    host.path("/real").chmod(0o640)
    host.path("/link").symlink_to("real")
    files.edit_file(host, "/link", lambda _text: "new")[0].apply()
    assert host.path("/link").is_symlink()
    assert (host.read("/real"), host.path("/real").stat().st_mode & 0o777) == ("new", 0o640)
    assert [host.read(path) for path in host.glob("/link.gpufleet-*")] == ["old"]


def test_a_file_that_changed_meanwhile_is_left_alone(tmp_path):
    host = FakeHost(tmp_path, {"file": "old"})
    (step,) = files.edit_file(host, "/file", lambda _text: "ours")
    host.write("/file", "theirs")
    with pytest.raises(Refusal, match="changed while"):
        step.apply()
    assert host.read("/file") == "theirs"


@pytest.mark.parametrize(("content", "cause"), [(b"#" * 300_000, "larger than 256 KiB"), (b"# caf\xe9", "not UTF-8")])
def test_a_file_that_cannot_be_edited_safely_is_refused(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(Refusal, match=cause):
        FakeHost(tmp_path).read("/file")


@pytest.mark.parametrize(
    "line",
    [
        'password = "s3cr3t"',
        'auth = { password = "s3cr3t" }',
        'Authorization = [\n"Basic s3cr3t"]',
        'identitytoken = """\ns3cr3t"""',
        "x=http://u:s3cr3t@p:1",
    ],
)
def test_secrets_stay_out_of_diffs(line):
    shown = redact.config(f"{line}\nroot = 1\n")
    assert "s3cr3t" not in shown
    assert "root = 1" in shown


def test_a_host_of_another_cluster_is_neither_joined_nor_initialised(tmp_path):
    host = FakeHost(tmp_path, {**MEMBER, "etc/kubernetes/pki/ca.crt": "theirs"})
    with pytest.raises(Refusal, match="another cluster"):
        kubeadm.plan_join(host, NODE, kubeadm.Invitation("api:6443", "ours"))
    with pytest.raises(Refusal, match="another cluster"):
        kubeadm.plan_init(host, NODE, CLUSTER, kubeadm.Tuning())
    assert kubeadm.plan_join(host, NODE, kubeadm.Invitation("api:6443", "theirs\n")).steps == []


def test_a_join_pins_the_authority_and_keeps_the_token_off_the_command_line(tmp_path):
    host = FakeHost(tmp_path)
    kubeadm.plan_join(host, NODE, kubeadm.Invitation("api:6443", "ca", "t0k3n")).steps[0].apply()
    config = host.path("/run/gpufleet/kubeadm-discovery.yaml")
    assert '"certificate-authority-data": "Y2EK"' in config.read_text()
    assert config.stat().st_mode & 0o777 == 0o600
    assert "t0k3n" not in " ".join(host.commands) + host.peek("/run/gpufleet/kubeadm-join.sh")
