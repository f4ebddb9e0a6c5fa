"""`site` on bare hosts, and as the cluster grows."""

import stat

import yaml

from .stage import playbooks as play
from .stage.site import SYSTEM

ROW = r"gpu-1 yes v1.34.3 580.126.20 2/2 rdma/rdma_ib: 100 \(1 HCA\)"


def test_check_mode_plans_a_new_cluster_and_touches_nothing(bare):
    bare.add("cp-1", "plain", ["kube_control_plane"])
    bare.add("gpu-1", "a100-roce", gpufleet_time_slicing=2, gpufleet_networks={"roce": ROCE})
    before = bare.control_plane.contents().keys()
    run = play.site(bare, check=True, gpufleet_cni="calico", kubeadm_pod_subnet="10.9.0.0/16")
    run.succeeded("gpu-1 no .* not run: known after install", "gpu-1: reboot, as its driver changes")
    for expected in ("release gpu-operator", "kind: MacvlanNetwork", "replicas: 2", "cidr: 10.9.0.0/16"):
        assert expected in run.everything
    assert bare.control_plane.contents().keys() == before
    assert not bare.kubeconfig.parent.exists()


ROCE = {"type": "macvlan", "interface": "ens1np0", "subnet": "198.51.100.0/24", "namespace": "training"}


def test_a_second_run_changes_nothing(site):
    assert play.site(site).succeeded(f"{ROW} read only").changes == 1  # The example workload, which is new here.
    assert play.site(site).succeeded().changes == 0
    assert play.site(site, check=True).succeeded(f"{ROW} read only").changes == 0
    assert play.upgrade(site).succeeded("none that disturbs").changes == 0


def test_a_limited_run_joins_a_host_and_leaves_no_token(site):
    site.add("gpu-3", "a100-roce", gpufleet_networks={"roce": ROCE}, gpufleet_node_taints=["team=a:NoSchedule"])
    play.site(site, limit="gpu-3").succeeded(r"gpu-3 yes .* rdma/rdma_roce: 100 \(2 HCAs\) passed", "outside this run")
    assert site.client.node("gpu-3")["spec"]["taints"] == [{"key": "team", "value": "a", "effect": "NoSchedule"}]
    assert site.client.node("gpu-1")["status"]["allocatable"]["rdma/rdma_ib"] == "100"
    assert not site.client.items(f"{SYSTEM}/secrets?fieldSelector=type=bootstrap.kubernetes.io/token")
    pods = yaml.safe_load_all(site.kubeconfig.with_suffix(".example.yml").read_text())
    assert "example-gpu-3" in [pod["metadata"]["name"] for pod in pods]


def test_further_control_planes_join_and_the_uploaded_keys_go(site):
    site.add("cp-2", "plain", ["kube_control_plane"])
    site.add("cp-3", "plain", ["kube_control_plane"])
    play.site(site).failed_with("several control planes need one address")
    run = play.site(site, kubeadm_load_balancer_address=site.control_plane.address).succeeded("cp-3 yes .* passed")
    assert "the-key-to-the-uploaded-cas" not in run.everything
    assert not site.client.get(f"{SYSTEM}/secrets/bootstrap-token-abcdef")


def test_site_leaves_what_would_disturb_and_names_the_command(site):
    job = site.users.job("training", "gpu-1", limits={"nvidia.com/gpu": 1})
    site.hosts["gpu-1"].update(gpufleet_time_slicing=2, gpufleet_rdma_pools={"own": {"ifNames": ["ib0"]}})
    site.hosts["gpu-2"].update(gpufleet_node_taints=["out:NoExecute"], gpufleet_node_labels={"rack": "r1"})
    site.hosts["t4-1"]["nvidia_driver_version"] = "595"
    play.site(site, gpu_operator_version="26.3.3").failed_with(
        "gpu-1: change how its GPUs are shared, under default/training",
        "gpu-2: add the taint out=:NoExecute",
        "t4-1: install nvidia_driver 595; held back because it is in a cluster",
        "take gpu_operator from 26.7.0 to 26.3.3",
        "-i hosts.yml gpufleet.cluster.upgrade` waits for the jobs",
    )
    node = site.client.node("gpu-2")
    assert ("taints" in node["spec"], node["metadata"]["labels"]["rack"]) == (False, "r1")
    assert (site.users.pods("training"), site.machines["t4-1"].reboots) == (job, 1)


def test_only_our_own_labels_and_taints_are_removed(site):
    site.client.patch("/api/v1/nodes/t4-1", metadata={"labels": {"theirs": "1"}}, spec={"taints": [THEIR_TAINT]})
    site.hosts["t4-1"].update(gpufleet_node_labels={"ours": 1}, gpufleet_node_taints=["ours:PreferNoSchedule"])
    play.site(site, limit="t4-1").succeeded()
    site.hosts["t4-1"].update(gpufleet_node_labels={}, gpufleet_node_taints=[])
    play.site(site, limit="t4-1").succeeded()
    node = site.client.node("t4-1")
    assert (node["metadata"]["labels"].keys() & {"ours", "theirs"}, node["spec"]["taints"]) == (
        {"theirs"},
        [THEIR_TAINT],
    )


THEIR_TAINT = {"key": "theirs", "effect": "NoSchedule"}


def test_an_idle_node_takes_new_sharing_at_once_but_a_mig_layout_only_from_upgrade(site):
    site.add("gpu-3", "a100-roce", ["kube_node", "gpu_nodes"], gpufleet_time_slicing=2).offers = {"nvidia.com/gpu": 4}
    play.site(site).succeeded("gpu-3 yes .* gpu: 4 - passed")
    site.hosts["gpu-3"].update(gpufleet_time_slicing=None, gpufleet_mig_layout="all-3g.40gb")
    play.site(site).failed_with("gpu-3: change its MIG layout to all-3g.40gb")
    assert "nvidia.com/mig.config" not in site.client.node("gpu-3")["metadata"]["labels"]
    play.upgrade(site).succeeded("gpu-3 is upgraded and proven: 1 of 1")
    assert site.client.node("gpu-3")["metadata"]["labels"]["nvidia.com/mig.config"] == "all-3g.40gb"


def test_every_mistake_is_refused_together_before_any_change(site):
    site.add("gpu_3", "t4", ["gpu_nodes"], gpufleet_hca_roles={"mlx5_0": "fast"})
    site.add("cpu-1", "plain", ["kube_node", "rdma_nodes"], kubeadm_node_address="198.51.100.1")
    site.add("cpu-2", "plain", kubeadm_cluster_name="other", gpufleet_node_labels={"version": 1.3})
    site.machines["gpu-1"].problems = ["its disk is full."]
    run = play.site(site, gpu_operator_values={"driver": {"enabled": True}}, gpufleet_upgrade_batch="all")
    run.failed_with(
        "Nothing was changed",
        "gpu_3: it is in gpu_nodes or rdma_nodes but takes no workloads",
        "gpu_3: this cannot be a node's name",
        "gpufleet_hca_roles gives mlx5_0 the role 'fast'",
        "cpu-1: it has no HCA for compute",
        "cpu-1: it has no address 198.51.100.1",
        "kubeadm_cluster_name holds for the whole cluster, but differs on cpu-2",
        "the label version in gpufleet_node_labels is the number 1.3",
        "gpu-1: its disk is full",
        "gpu_operator_values sets driver.enabled against nvidia_driver_source",
        "gpufleet_upgrade_batch is 'all'",
    )
    assert run.changes == 0


def test_the_kubeconfig_is_saved_privately_and_keeps_what_the_user_added(site):
    site.kubeconfig.unlink()
    play.site(site, limit="cp-1").succeeded()
    assert stat.S_IMODE(site.kubeconfig.stat().st_mode) == 0o600
    config = yaml.safe_load(site.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = "mine"
    config["users"][0]["user"]["token"] = "expired"
    site.kubeconfig.write_text(yaml.safe_dump(config))
    play.site(site, limit="t4-1").succeeded()
    assert "namespace: mine" in site.kubeconfig.read_text()
    assert "expired" not in site.kubeconfig.read_text()


def test_without_a_pod_network_or_a_group_the_run_says_what_to_do(bare):
    play.site(bare).failed_with("no host in kube_control_plane")
    bare.add("gpu-1", "t4")
    play.site(bare, gpufleet_distribution="rke").failed_with("RKE v1 has reached its end of life")
    bare.add("cp-1", "plain", ["kube_control_plane"])
    play.upgrade(bare).failed_with("There is no cluster to upgrade")
