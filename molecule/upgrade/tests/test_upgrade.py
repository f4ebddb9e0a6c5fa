"""Kubernetes 1.33 to 1.34, with a new driver, OFED, toolkit and operators, under workloads."""

import hashlib
import json

import yaml

from tests.lab import driver as lab
from tests.lab import others, workloads
from tests.lab.layout import KUBECONFIG

OLD = {
    "kubeadm_version": "1.33",
    "nvidia_driver_version": "580",
    "ofed_version": "3.4.0",
    "nvidia_container_toolkit_version": "1.19",
    "gpu_operator_version": "26.3.3",
    "network_operator_version": "26.4.1",
}
NEW = {
    "kubeadm_version": "1.34",
    "nvidia_driver_version": "595",
    "ofed_version": "3.5.0",
    "nvidia_container_toolkit_version": "1.20",
    "gpu_operator_version": "26.7.0",
    "network_operator_version": "26.7.1",
}
WORKERS = ("gpu-1", "gpu-2", "t4-1")
LEASE = ("lease/gpufleet", "--namespace=kube-system")


def upgrade(*arguments, **variables):
    return lab.play(*arguments, playbook="gpufleet.cluster.upgrade", variables={**NEW, **variables})


def boots():
    return [lab.host(name).shell("cat /var/log/lab-boots").count("booted") for name in WORKERS]


def loaded(name, module="nvidia"):
    return lab.host(name).shell(f"cat /sys/module/{module}/version").strip()


def start_training():
    """A training operator's worker on gpu-1, and its launcher, which has no GPU, on t4-1."""
    kind = yaml.safe_load(lab.kubectl("create", "configmap", "training", "--output=yaml"))
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "training", "uid": kind["metadata"]["uid"]}
    worker = workloads.template("worker", nodeName="gpu-1")
    workloads.create("v1", "Pod", "worker", worker["spec"], ownerReferences=[owner], **worker["metadata"])
    launcher = workloads.template("launcher", 0, nodeName="t4-1", restartPolicy="Never")
    workloads.create("batch/v1", "Job", "launcher", {"template": launcher}, ownerReferences=[owner])
    lab.until(lambda: workloads.running("worker") and workloads.running("launcher"))


def test_site_on_the_edited_inventory_disturbs_nothing_and_lists_what_is_pending():
    lab.play(variables=OLD).succeeded()
    workloads.start_service("serving", 3, available=2)
    before = workloads.running("serving"), boots(), lab.shell("helm list --all-namespaces")
    lab.play(variables=NEW).failed_with(
        "cp-1.*: upgrade Kubernetes from 1.33.4 to 1.34.3",
        "install nvidia-kernel-open-dkms 595",
        "install doca-ofed 3.5.0",
        "take gpu_operator from 26.3.3 to 26.7.0",
        "gpufleet.cluster.upgrade` waits for the jobs",
    )
    assert (workloads.running("serving"), boots(), lab.shell("helm list --all-namespaces")) == before


def test_what_cannot_work_is_refused_before_the_first_drain():
    result = upgrade(kubeadm_version="1.35", nvidia_driver_version="590", network_operator_version="26.10.0")
    result.failed_with("no minor version may be skipped", "590 is not in", "no release line may be skipped")
    assert (result.changes, workloads.leftovers()) == (0, [])


def test_check_mode_prints_the_plan():
    # From here on it is a controller that has never run before.
    KUBECONFIG.rename(KUBECONFIG.with_name("moved"))
    others.use(KUBECONFIG.with_name("moved"))
    workloads.start_job("week-long", "gpu-1")
    start_training()
    result = upgrade("--check").succeeded()
    for expected in (
        "cp-1 kubernetes 1.33.4 -> 1.34.3 yes no 1 ",
        r"gpu-2 ofed 3.4.0 -> 3.5.0 yes yes 2 \(canary\) .*driver 580.126.20 -> 595.91.07 .*toolkit 1.19.1 -> 1.20.0",
        "default/serving-.*default/week-long-",
        r"1. save an etcd snapshot .* 3. gpu_operator 26.3.3 -> 26.7.0: its CRDs, then its chart",
    ):
        assert result.says(expected), result.output
    assert workloads.leftovers() == []


def test_idle_nodes_are_upgraded_and_jobs_survive_until_their_nodes_can_follow():
    jobs, booted = {name: workloads.running(name) for name in ("week-long", "worker", "launcher")}, boots()
    with workloads.watch("nodes") as nodes, workloads.watch("pods", "--selector=app=serving") as pods:
        upgrade(gpufleet_job_timeout=3).failed_with(
            "gpu-1: its upgrade, because after 3 s it still runs default/week-long-.*default/worker",
            "t4-1: its upgrade, because after 3 s it still runs default/launcher-",
        )
    assert {name: workloads.running(name) for name in jobs} == jobs
    assert (workloads.cordons(nodes), workloads.leftovers()) == (["cp-1", "gpu-2", "t4-1"], [])
    assert workloads.fewest_serving(pods) >= 2

    lab.kubectl("cordon", "t4-1")
    process = lab.start(playbook="gpufleet.cluster.upgrade", variables=NEW)
    with workloads.watch("nodes") as nodes, workloads.watch("pods", "--selector=app=serving") as pods:
        lab.until(lambda: "gpufleet.cluster/upgrade" in lab.kubectl("get", "nodes", "--output=json"))
        lab.play(variables=NEW).failed_with("Another run is changing this cluster")
        lab.kubectl("delete", "job/week-long", "configmap/training")
        assert lab.finish(process).succeeded().says(r"gpu-1 yes v1.34.3 595.91.07 8/8 [^)]*\) passed")
    assert sorted(workloads.cordons(nodes)) == ["gpu-1", "t4-1"]
    assert workloads.fewest_serving(pods) >= 2
    assert boots() == [count + 1 for count in booted]
    assert workloads.leftovers() == ["cordon on t4-1"]
    lab.kubectl("uncordon", "t4-1")


def test_after_the_reboot_the_kubelet_starts_at_its_first_try():
    assert lab.host("gpu-1").shell("systemctl show --property=NRestarts kubelet") == "NRestarts=0\n"


def test_everything_runs_the_new_versions_and_the_old_state_was_saved():
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in lab.get("nodes")["items"]} == {"v1.34.3"}
    assert json.loads(lab.kubectl("get", "--raw=/version"))["gitVersion"] == "v1.34.3"
    assert (loaded("gpu-2"), loaded("gpu-2", "mlx5_core")) == ("595.91.07", "26.07-0.7.7")
    assert "network-operator-v26.7.1" in lab.kubectl("get", "daemonsets", "--namespace=network-operator", "-owide")
    saved = min(KUBECONFIG.parent.glob("hosts.values-*.yml"))
    assert yaml.safe_load(saved.read_text())["releases"]["gpu_operator"]["version"] == "v26.3.3"
    snapshot = min((lab.host("cp-1").folder / "upper/var/lib/gpufleet/snapshots").iterdir())
    content = snapshot.read_bytes()
    assert b"/registry/minions/gpu-1" in content
    assert hashlib.sha256(content[:-32]).digest() == content[-32:]
    assert {path.stat().st_mode & 0o777 for path in (saved, snapshot)} == {0o600}


def test_afterwards_nothing_changes_and_a_dead_runs_lease_expires():
    assert upgrade().succeeded().changes == 0
    lab.until(lambda: not lab.get(*LEASE))
    dead = {"holderIdentity": "elsewhere", "leaseDurationSeconds": 2}
    workloads.create("coordination.k8s.io/v1", "Lease", "gpufleet", dead, namespace="kube-system")
    assert lab.play(variables=NEW).succeeded().changes == 0


def test_a_broken_driver_stops_at_the_canary_which_returns_to_service():
    with workloads.watch("nodes") as nodes:
        upgrade(nvidia_driver_version="610").failed_with(
            "gpu-1: .*does not compile.* back in service on its previous versions",
            "its upgrade, because the roll has stopped",
        )
    assert (workloads.cordons(nodes), workloads.leftovers(), loaded("gpu-1")) == (["gpu-1"], [], "595.91.07")
    assert "GPU 0" in lab.pod_output("again", "gpu-1", "nvidia-smi -L", {"nvidia.com/gpu": 1})


def test_a_release_that_does_not_come_up_is_rolled_back():
    upgrade(gpu_operator_version="26.7.9", gpufleet_helm_timeout=5).failed_with("rolled back to v26.7.0")
    assert "deployed\tgpu-operator-v26.7.0" in lab.shell("helm list --namespace=gpu-operator")


def test_older_versions_are_a_downgrade_and_certificates_near_their_end_are_renewed():
    server = lab.host("cp-1")
    server.shell(
        "cd /etc/kubernetes/pki; openssl x509 -in front-proxy-client.crt -CA front-proxy-ca.crt "
        "-CAkey front-proxy-ca.key -not_before 20200101000000Z -days 9 -out new; mv new front-proxy-client.crt"
    )
    upgrade("--limit=cp-1,gpu-2", nvidia_driver_version="580", ofed_version="3.4.0").succeeded()
    assert (loaded("gpu-2"), loaded("gpu-2", "mlx5_core")) == ("580.126.20", "26.04-0.8.6")
    server.shell(f"openssl x509 -in /etc/kubernetes/pki/front-proxy-client.crt -checkend {300 * 86400}")
