"""An RKE cluster on Kubernetes 1.17 with a hand-written config, and a CentOS 7 host with driver 440 and no Python."""

import json
import re
from contextlib import contextmanager

import pytest

from tests.lab import driver as lab
from tests.lab import others
from tests.lab.others import RKE_CONFIG

IMAGES = "192.0.2.1:5000/nvidia"
CUDA_10 = f"{IMAGES}/k8s/cuda-sample:vectoradd-cuda10.2"
STATE_FILE, CALLS = RKE_CONFIG.with_suffix(".rkestate"), RKE_CONFIG.with_name("rke.calls")
VARIABLES = {
    "gpufleet_distribution": "rke",
    "rke_config": str(RKE_CONFIG),
    "rke_program": str(others.RKE),
    "kubeadm_version": None,
    "docker_settings": {"insecure-registries": ["192.0.2.1:5000"]},
    "device_plugin_values": {"image": {"repository": f"{IMAGES}/k8s-device-plugin"}},
    "gpufleet_proof_image": f"{IMAGES}/cuda:12.4.1-base-ubuntu22.04",
    "gpufleet_proof_legacy_image": CUDA_10,
}
CENTOS = {"gpufleet_node_taints": ["example.com/gpu=t4:NoSchedule"], "gpufleet_node_labels": {"rack": "r1"}}
INVENTORY = {"all": {"vars": VARIABLES}, "gpu_nodes": {"hosts": {"centos-1": CENTOS, "debian-1": None}}}


def start(*arguments, playbook="add-gpu-node.yml", **options):
    return lab.start(*arguments, playbook=playbook, inventory=INVENTORY, **options)


def add(*arguments, **options):
    return lab.finish(start(*arguments, **options))


def remove(names, *arguments, **variables):
    return add(*arguments, playbook="gpufleet.cluster.remove_node", variables={"gpufleet_remove": names, **variables})


def node(name):
    return lab.get("node", lab.host(name).address)


def taints(name):
    return [taint["key"] for taint in node(name)["spec"].get("taints", []) if "kubernetes.io" not in taint["key"]]


def containers(name):
    return lab.host(name).shell("docker inspect --format '{{.Name}} {{.Id}} {{.State.StartedAt}}' $(docker ps -q)")


def updates():
    return CALLS.read_text().count("--update-only")


@contextmanager
def edited(path, change):
    before = path.read_text()
    path.write_text(change(before))
    try:
        yield
    finally:
        path.write_text(before)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    others.build_rke("rke-cp", "rke-old")
    lab.until(lambda: lab.get("serviceaccount", "default"))
    lab.start_pod("old-job", lab.host("rke-old").address, "sleep 9999", image=CUDA_10)
    lab.kubectl("cordon", lab.host("rke-old").address)
    typed = f"  - address: {lab.host('debian-1').address}  #新节点\n    user: docker\n    role: [worker]\n"
    RKE_CONFIG.write_text(RKE_CONFIG.read_text().replace("services:", f"{typed}services:"))
    yield {"containers": containers("rke-old") + containers("rke-cp"), "config": RKE_CONFIG.read_text()}
    lab.power_off("rke-cp", "rke-old", "rke-admin", "debian-1")


def test_check_mode_shows_the_lines_and_changes_nothing(cluster):
    before = [lab.files_of(name) for name in ("centos-1", "debian-1")], STATE_FILE.read_text()
    run = add("--check", "--diff").succeeded()
    address = lab.host("centos-1").address
    assert f"\n+  - address: {address}\n+    user: docker\n+    role: [worker]\n" in run.output
    for expected in (
        "install docker-ce 3:20.10.24",
        r"\+ AllowTcpForwarding yes",
        r"\+ PubkeyAcceptedAlgorithms \+ssh-rsa",
        "release nvidia-device-plugin",
    ):
        assert run.says(expected), expected
    assert ([lab.files_of(name) for name in ("centos-1", "debian-1")], STATE_FILE.read_text()) == before
    assert (RKE_CONFIG.read_text(), updates(), node("centos-1")) == (cluster["config"], 0, None)


def test_whatever_else_rke_would_do_is_refused_together():
    def mistakes(text):
        text = re.sub(
            r"  - address: \S+  #旧节点\n(    .*\n)+", "  - {address: 192.0.2.99, user: a, role: [worker]}\n", text
        )
        return text.replace("services:\n", "services:\n  kubelet: {extra_args: {max-pods: 250}}\n")

    old = lab.host("rke-old")
    old.shell("chmod 777 ~docker/.ssh")
    with edited(RKE_CONFIG, mistakes):
        run = add("--limit=debian-1")
    old.shell("chmod 755 ~docker/.ssh")
    run.failed_with(
        f"{old.address} is missing from .* would delete it",
        "192.0.2.99 is in .* but not in the cluster's state",
        "differs from what was applied in services.kubelet.extraArgs.max-pods",
        f"{old.address}: rke cannot reach its Docker .*Permission denied",
    )
    assert (run.changes, updates()) == (0, 0)


def test_rke_is_never_run_where_it_would_drain_an_old_worker():
    lab.host("rke-old").shell("docker container prune --force")
    with edited(RKE_CONFIG, lambda text: f"{text}upgrade_strategy: {{drain: true}}\n"):
        add().failed_with("has upgrade_strategy.drain on")
    assert (lab.get("pod", "old-job")["status"]["phase"], updates()) == ("Running", 0)


def test_a_missing_state_is_refused_and_the_advice_recovers_it():
    STATE_FILE.unlink()
    run = add().failed_with("rancher_v2.rkestate is missing or damaged")
    assert not STATE_FILE.exists()
    lab.shell(re.search(r"\(umask 077; kubectl .*\)", run.output)[0])
    assert json.loads(STATE_FILE.read_text())["currentState"]["rkeConfig"]["nodes"]


def test_site_makes_no_rke_cluster():
    add(playbook="site.yml").failed_with("RKE v1 has reached its end of life")


def test_a_run_killed_in_mid_join_leaves_every_node_closed_and_keeps_a_second_run_out():
    new = lab.host("debian-1")
    new.shell("touch /etc/lab/rke-waits")
    process = start()
    try:
        lab.until(lambda: process.poll() is not None or "kubelet" in new.shell("docker ps || true"), 300)
        assert process.poll() is None, process.communicate()[0][-6000:]
        assert "unschedulable" not in node("rke-old")["spec"]
        assert taints("rke-old") == ["gpufleet.cluster/cordoned"]
        add().failed_with("Another run is working on")
    finally:
        lab.kill(process)
        new.shell("rm /etc/lab/rke-waits")
    assert new.address in json.dumps(json.loads(STATE_FILE.read_text())["currentState"])
    assert "kube-proxy" not in containers("debian-1")
    assert node("debian-1")["spec"]["unschedulable"]
    assert (node("centos-1")["spec"]["unschedulable"], taints("centos-1")[0]) == (True, "example.com/gpu")


def test_a_failed_rke_leaves_the_cordons_as_they_were():
    new = lab.host("debian-1")
    new.shell("touch /etc/lab/rke-dies")
    run = add()
    new.shell("rm /etc/lab/rke-dies")
    assert run.failed_with("`rke up --update-only` failed: .*terminated").changes > 0
    assert (node("rke-old")["spec"]["unschedulable"], taints("rke-old")) == (True, [])


def test_the_rerun_completes_the_joins_and_disturbs_nothing(cluster):
    run = add("-vvv", "--diff").succeeded()
    assert run.says(r"yes v1.17.5 440.95.01 1/1 - passed")
    assert run.says(r"yes v1.17.5 580.126.20 1/1 - passed")
    assert "kube-proxy" in containers("debian-1")
    assert containers("rke-old") + containers("rke-cp") == cluster["containers"]
    assert (node("rke-old")["spec"]["unschedulable"], taints("rke-old")) == (True, [])
    assert ("unschedulable" in node("centos-1")["spec"], taints("centos-1")) == (False, ["example.com/gpu"])
    assert {"rack": "r1", "nvidia.com/gpu.present": "true"}.items() <= node("centos-1")["metadata"]["labels"].items()
    assert run.module_calls(lab.host("rke-old")) == run.module_calls(lab.host("rke-cp")) == 0
    assert "PRIVATE KEY" not in run.output
    assert "client-key-data" not in run.output


def test_lines_were_only_inserted_after_a_backup_and_a_snapshot(cluster):
    entry = f"  - address: {lab.host('centos-1').address}\n    user: docker\n    role: [worker]\n"
    assert RKE_CONFIG.read_text() == cluster["config"].replace("services:", f"{entry}services:")
    backups = sorted(RKE_CONFIG.parent.glob("*.gpufleet-*"))
    assert {path.name.partition(".gpufleet-")[0] for path in backups} == {
        "rancher_v2.yaml",
        "rancher_v2.rkestate",
        "kube_config_rancher_v2.yaml",
    }
    assert {path.stat().st_mode & 0o777 for path in backups} == {0o600}
    assert cluster["config"] in [path.read_text() for path in backups]
    assert CALLS.read_text().index("snapshot-save") < CALLS.read_text().index("--update-only")
    assert "gpufleet-" in lab.host("rke-cp").shell("ls /opt/rke/etcd-snapshots")


def test_centos_got_a_private_python_and_held_packages_and_keeps_its_own_files():
    host = lab.host("centos-1")
    assert host.shell("/usr/bin/python3 2>&1 || true; ls /opt/gpufleet/python/bin") == "Python 3.6.8\npython3\n"
    assert "3:docker-ce-20.10.24-3.el7.*" in host.shell("cat /etc/yum/pluginconf.d/versionlock.list").split()
    assert "mirrorlist=http://mirrorlist.centos.org" in host.shell("cat /etc/yum.repos.d/CentOS-Base.repo")
    assert host.shell("docker info --format '{{.DefaultRuntime}}'; id -Gn docker") == "nvidia\ndocker\n"
    for_others = host.shell("sshd -T -C user=ops,host=a,addr=127.0.0.1")
    assert "allowtcpforwarding no" in for_others
    assert not re.search(r"pubkeyacceptedalgorithms .*,ssh-rsa\b", for_others)


def test_a_pod_gets_the_gpu_only_if_it_asks():
    address, script = lab.host("centos-1").address, "nvidia-smi -L || true"
    assert "GPU 0:" in lab.pod_output("asks", address, script, {"nvidia.com/gpu": 1}, image=CUDA_10)
    assert "GPU 0:" not in lab.pod_output("does-not", address, script, image=CUDA_10)


def test_a_second_run_changes_nothing_and_does_not_call_rke():
    calls = CALLS.read_text()
    assert add().succeeded().changes == 0
    assert CALLS.read_text() == calls


def test_a_disruption_budget_stops_a_removal():
    address = lab.host("debian-1").address
    lab.kubectl("create", "deployment", "web", f"--image={CUDA_10}", "--", "sleep", "9999")
    lab.kubectl(
        "patch", "deployment", "web", '--patch={"spec":{"template":{"spec":{"terminationGracePeriodSeconds":0}}}}'
    )
    lab.kubectl("rollout", "status", "deployment/web", "--timeout=60s")
    budget = {"apiVersion": "policy/v1beta1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}}
    budget["spec"] = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    lab.kubectl("create", "--filename=-", input=json.dumps(budget))
    remove("debian-1", gpufleet_drain_timeout=1).failed_with("default/web-.*: its disruption budget allows no eviction")
    assert "unschedulable" not in node("debian-1")["spec"]
    assert address in RKE_CONFIG.read_text()
    lab.kubectl("delete", "poddisruptionbudget", "web")


def test_a_job_stops_a_removal():
    lab.start_pod("week-long", lab.host("debian-1").address, "sleep 9999", image=CUDA_10)
    remove("debian-1", gpufleet_job_timeout=1).failed_with("debian-1: after 1 s it still runs default/week-long")
    assert "unschedulable" not in node("debian-1")["spec"]
    lab.kubectl("delete", "pod", "week-long")


def test_a_live_and_a_dead_host_are_removed_from_another_machine(cluster):
    admin = lab.host("rke-admin")
    for path in RKE_CONFIG.parent.iterdir():
        admin.shell(f"install -D --owner=ops --mode=600 /dev/stdin ~ops/k8s/{path.name}", input=path.read_text())
    admin.shell("chown ops ~ops/k8s; ln -s /opt/lab/bin/rke ~ops/k8s/")
    lab.power_off("centos-1")
    ready = {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}
    lab.kubectl("patch", "node", lab.host("centos-1").address, "--subresource=status", "--patch", json.dumps(ready))
    remote = {"rke_host": "rke-admin", "rke_config": "~/k8s/rancher_v2.yaml", "rke_program": "rke"}
    run = remove("centos-1, debian-1", "--timeout=2", **remote).succeeded()
    assert run.says("connect to host .* centos-1: it was not reached, so it was not cleaned")
    assert [one["metadata"]["name"] for one in lab.get("nodes")["items"]] == [
        lab.host(name).address for name in ("rke-cp", "rke-old")
    ]
    assert admin.shell("cat ~ops/k8s/rancher_v2.yaml") == re.sub(r"  - .*#新节点\n.*\n.*\n", "", cluster["config"])
    assert (
        lab.host("debian-1").shell(
            "docker ps --all --quiet; ls -A /var/lib/kubelet /etc/kubernetes | grep -v : | xargs"
        )
        == "\n"
    )
    assert (node("rke-old")["spec"]["unschedulable"], taints("rke-old")) == (True, [])
    assert containers("rke-old") + containers("rke-cp") == cluster["containers"]
