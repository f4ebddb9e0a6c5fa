"""Changes to a cluster that is in service."""

from tests.lab import driver as lab
from tests.lab.layout import REGISTRY

UPGRADE = "gpufleet.cluster.upgrade"


def on(name, **variables):
    return {"all": {"hosts": {name: variables}}}


def test_harmless_changes_apply_and_are_taken_back_without_a_restart():
    host = lab.remote("cpu-1")
    pid = host.service("containerd").systemd_properties["MainPID"]
    lab.kubectl("label", "node", "cpu-1", "theirs=kept")
    changes = on(
        "cpu-1",
        gpufleet_node_labels={"tier": "batch"},
        gpufleet_node_taints=["example.com/team:PreferNoSchedule"],
        containerd_registry_mirrors={"registry.k8s.io": [REGISTRY], "quay.io": [REGISTRY]},
    )
    lab.play(inventory=changes).succeeded()
    assert lab.get("node", "cpu-1")["metadata"]["labels"]["tier"] == "batch"
    assert REGISTRY in host.file("/etc/containerd/certs.d/quay.io/hosts.toml").content_string
    lab.play().succeeded()
    node = lab.get("node", "cpu-1")
    assert {"tier", "theirs"} & set(node["metadata"]["labels"]) == {"theirs"}
    assert "taints" not in node["spec"]
    assert REGISTRY not in host.file("/etc/containerd/certs.d/quay.io/hosts.toml").content_string
    assert host.service("containerd").systemd_properties["MainPID"] == pid


def test_what_would_disturb_a_job_is_left_pending_until_its_node_is_drained():
    lab.start_pod("week-long", "gpu-2", "sleep 600", {"nvidia.com/gpu": 1})
    changes = on("gpu-2", nvidia_driver_version="580", gpufleet_node_taints=["example.com/team:NoExecute"])
    before = lab.files_of("gpu-2")
    lab.play(inventory=changes).failed_with(
        "gpu-2: install nvidia-kernel-open-dkms 580.126.20-1",
        "gpu-2: add the taint example.com/team=:NoExecute",
        "ansible-playbook .* gpufleet.cluster.upgrade",
    )
    assert lab.files_of("gpu-2") == before
    assert lab.get("pod", "week-long")["status"]["phase"] == "Running"

    lab.kubectl("delete", "pod", "week-long")
    assert lab.play(inventory=changes, playbook=UPGRADE).succeeded().says(r"gpu-2 yes \S+ 580.126.20 8/8 .* passed")
    # Without the line, the version stays.
    assert lab.play().succeeded().says(r"gpu-2 yes \S+ 580.126.20 8/8")
    assert "libnvidia-ml1" in lab.remote("gpu-2").check_output("apt-mark showhold")


def test_a_mig_change_is_left_pending():
    lab.play(variables={"gpu_operator_values": {"mig": {"strategy": "mixed"}}}).failed_with(
        "pending: - cluster: release gpu-operator"
    )
    assert lab.get("clusterpolicy", "cluster-policy")["spec"]["mig"]["strategy"] == "single"


def test_what_cannot_change_is_refused():
    changes = {
        "kubeadm_version": "1.33",
        "kubeadm_pod_subnet": "198.18.0.0/17",
        "gpu_operator_values": {"driver": {"enabled": True}},
    }
    lab.play(variables=changes).failed_with(
        "the cluster runs Kubernetes 1.34.3, which is never downgraded",
        "cp-1: kubeadm_pod_subnet is not what the cluster was made with",
        "gpu_operator_values sets driver.enabled against nvidia_driver_source",
    )


def test_a_config_that_containerd_cannot_run_is_restored():
    host, path = lab.remote("cpu-1"), "/etc/containerd/config.toml"
    good = host.file(path).content_string
    bad = good + '[plugins."io.containerd.grpc.v1.cri".containerd]\ndefault_runtime_name = "absent"\n'
    edit = {"path": path, "text": bad, "read_as": host.file(path).sha256sum}
    lab.task(
        "config_files", {"path": path, "write": [edit], "service": "containerd", "disturb": True}, on="cpu-1"
    ).failed_with(
        "containerd did not come back healthy.*no corresponding runtime configured",
        "was restored, and the service runs as before",
    )
    assert host.file(path).content_string == good
    assert lab.play().succeeded().changes == 0


def test_no_password_is_shown_at_any_verbosity():
    machine, path = lab.host("gpu-4"), "/etc/containerd/config.toml"
    login = '[plugins."io.containerd.grpc.v1.cri".registry.configs."nvcr.io".auth]\n  password = "hunter2-registry"\n'
    machine.shell(f"cp {path} /tmp/kept; cat >>{path}", input=login)
    secrets = {
        "gpufleet_proxy": "http://user:hunter2-proxy@192.0.2.1:3128",
        "gpufleet_no_proxy": ["192.0.2.1"],
        "gpu_operator_values": {"dcgmExporter": {"env": [{"name": "API_TOKEN", "value": "hunter2-value"}]}},
    }
    run = lab.play("-vvvv", "--check", "--diff", inventory=lab.spares("gpu-4"), variables=secrets)
    machine.shell(f"cp /tmp/kept {path}")
    assert run.says("HTTPS_PROXY") and run.says("password = ") and run.says("API_TOKEN")
    assert "hunter2" not in run.output
    assert "hunter2" not in machine.shell("journalctl --no-pager")
