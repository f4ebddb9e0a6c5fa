"""One cluster with every feature, which grows from one control plane to three, loses one, and is reset."""

import copy
import json

import yaml

from tests.lab import driver as lab
from tests.lab import others
from tests.lab.layout import KUBECONFIG

ADDRESS = "192.0.2.200"
WORKERS = {
    "h100-1": {
        "gpufleet_mig_layout": [{"gpus": [0, 1], "profiles": {"3g.40gb": 1, "1g.10gb": 3}}],
        "gpufleet_rdma_per_rail": True,
        "gpufleet_networks": {
            "ib": {"type": "ipoib", "interface": "ibp26s0", "subnet": "198.51.100.0/26"},
            "ib-vf": {
                "type": "sriov_ib",
                "interfaces": ["ibp60s0"],
                "virtual_functions": 4,
                "subnet": "198.51.100.64/26",
            },
        },
        "kubeadm_kubelet_settings": {"topologyManagerPolicy": "best-effort", "runtimeRequestTimeout": "15m"},
    },
    "a100-1": {
        "gpufleet_mig_layout": "all-2g.20gb",
        "gpufleet_time_slicing": 2,
        "gpufleet_rdma_storage_pool": True,
        "gpufleet_networks": {
            "roce": {"type": "macvlan", "interface": "ens1np0", "subnet": "198.51.100.128/26", "namespace": "training"},
            "whole": {"type": "host_device", "interfaces": ["ens2np0"], "subnet": "198.51.100.192/26"},
            "own": {"type": "raw", "config": '{"cniVersion": "0.3.1", "type": "macvlan", "master": "ens1np0"}'},
        },
    },
    "t4-1": {"gpufleet_mps": 4, "gpufleet_rename_shared": True},
}
# The tests edit it, as a user would.
inventory = {
    "all": {"vars": {"gpufleet_cni": "calico", "kubeadm_feature_gates": {"ContainerStopSignals": True}}},
    "kube_control_plane": {"hosts": {"cp-1": None}},
    "kube_node": {"hosts": copy.deepcopy(WORKERS)},
    "gpu_nodes": {"hosts": dict.fromkeys(WORKERS)},
    "rdma_nodes": {"hosts": {"h100-1": None, "a100-1": None}},
}
variables, workers = inventory["all"]["vars"], inventory["kube_node"]["hosts"]


def play(*arguments, playbook="site", **extra):
    return lab.play(*arguments, playbook=f"gpufleet.cluster.{playbook}", inventory=inventory, variables=extra)


def offers(name):
    found = lab.get("node", name)["status"]["allocatable"]
    return {resource: int(count) for resource, count in found.items() if "/" in resource and count != "0"}


def kubelet(name):
    return json.loads(lab.kubectl("get", f"--raw=/api/v1/nodes/{name}/proxy/configz"))["kubeletconfig"]


def flags(name, program):
    return lab.host(name).shell(f"pgrep --list-full --full '^{program} '")


def api_answers():
    try:
        return lab.kubectl("get", "--raw=/readyz", "--request-timeout=2s") == "ok"
    except RuntimeError:
        return False


def etcd_members(name):
    pki = "/etc/kubernetes/pki/etcd"
    script = (
        "import ssl, urllib.request as r; t = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT);"
        f"t.load_verify_locations('{pki}/ca.crt');"
        f"t.load_cert_chain('{pki}/peer.crt', '{pki}/peer.key');"
        "print(r.urlopen('https://127.0.0.1:2379/v3/cluster/member/list', b'{}', context=t).read().decode())"
    )
    return sorted(one["name"] for one in json.loads(lab.host(name).shell("python3 -", input=script))["members"])


def test_all_mistakes_are_refused_together_before_any_change():
    mistakes = copy.deepcopy(inventory)
    mistakes["kube_control_plane"]["hosts"].update({"cp-2": None, "cp-3": None})
    mistakes["all"]["vars"].update(
        kube_vip_address="192.0.2.1",
        gpu_operator_values={"dcgmExportr": {"enabled": False}},
        network_operator_values={"ofedDriver": {"deploy": True}},
    )
    hosts = mistakes["kube_node"]["hosts"]
    hosts["t4-1"] = {"gpufleet_time_slicing": 1}
    hosts["h100-1"]["gpufleet_mig_layout"] = {"3g.40gb": 2, "1g.10gb": 1}
    hosts["a100-1"] = {"gpufleet_rdma_pools": {"roce": {"linkTypes": ["ETH"]}}}
    result = lab.play(inventory=mistakes, variables={"kubeadm_service_subnet": "203.0.113.0/24"}).failed_with(
        "another machine answers at 192.0.2.1",
        "the chart has no value dcgmExportr, so Helm ignores it. Did you mean dcgmExporter",
        "network_operator_values has ofedDriver.deploy, .* Use ofed_source: operator",
        "t4-1: gpufleet_time_slicing: the plugin refuses replicas: 1",
        "h100-1: gpufleet_mig_layout needs 9 memory slices",
        "a100-1: linkTypes ETH of pool rdma/roce matches nothing. Write ether",
        "a100-1: its network 203.0.113.0/26 on ens1np0 overlaps kubeadm_service_subnet",
    )
    assert result.changes == 0


def test_check_mode_shows_every_feature_on_bare_hosts():
    result = play("--check", "--diff").succeeded()
    for expected in (
        r'\+ "ContainerStopSignals": true',
        r'\+ "topologyManagerPolicy": "best-effort"',
        r"\+ kubernetes: NodeInternalIP",
        r"GPU sharing of t4-1 .*\+ replicas: 4",
        r"\+kind: MacvlanNetwork",
        "interfaces of h100-1: known after install",
    ):
        assert result.says(expected), expected
    assert not KUBECONFIG.exists()


def test_each_node_offers_exactly_what_its_sharing_and_its_pools_give():
    play().succeeded()
    rails = {f"rdma/rdma_ib_rail{rail}": 100 for rail in range(8)}
    assert offers("h100-1") == {
        "nvidia.com/gpu": 6,
        "nvidia.com/mig-1g.10gb": 6,
        "nvidia.com/mig-3g.40gb": 2,
        "nvidia.com/ib_vf": 4,
        **rails,
    }
    assert offers("a100-1") == {
        "nvidia.com/gpu": 12,
        "nvidia.com/whole": 1,
        "rdma/rdma_roce": 100,
        "rdma/rdma_storage": 100,
    }
    assert offers("t4-1") == {"nvidia.com/gpu.shared": 4}
    assert len(lab.get("nicnodepolicies")["items"]) == 2
    attachments = lab.get("network-attachment-definitions", "--all-namespaces")["items"]
    assert {one["metadata"]["name"] for one in attachments} == {"ib", "ib-vf", "roce", "whole", "own"}


def test_gates_reach_every_component_and_kubelet_settings_only_their_group():
    for program in ("kube-apiserver", "kube-controller-manager", "kube-scheduler"):
        assert "--feature-gates=ContainerStopSignals=true" in flags("cp-1", program)
    assert "ContainerStopSignals: true" in lab.kubectl("get", "configmap/kube-proxy", "-nkube-system", "-oyaml")
    assert kubelet("t4-1")["featureGates"] == {"ContainerStopSignals": True}
    assert [kubelet(name)["topologyManagerPolicy"] for name in ("h100-1", "t4-1")] == ["best-effort", "none"]
    assert kubelet("h100-1")["runtimeRequestTimeout"] == "15m0s"


def test_the_example_workloads_run():
    path = KUBECONFIG.with_suffix(".example.yml")
    pods = {pod["metadata"]["name"]: pod for pod in yaml.safe_load_all(path.read_text())}
    assert pods["example-h100-1"]["metadata"]["annotations"] == {
        "k8s.v1.cni.cncf.io/networks": "default/ib, default/ib-vf"
    }
    lab.kubectl("create", f"--filename={path}")
    lab.kubectl("wait", f"--filename={path}", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=60s")
    output = lab.kubectl("logs", "example-h100-1")
    assert (output.count("GPU-"), output.count("uverbs")) == (1, 8)
    lab.kubectl("delete", f"--filename={path}")


def test_it_grows_to_three_control_planes_although_a_join_is_cut_short():
    lab.start_pod("week-long", "t4-1", "sleep 9999", {"nvidia.com/gpu.shared": 1})
    inventory["kube_control_plane"]["hosts"].update({"cp-2": None, "cp-3": None})
    variables["kube_vip_address"] = ADDRESS
    second, process = lab.host("cp-2"), lab.start(inventory=inventory)
    try:
        lab.until(
            lambda: process.poll() is not None or (second.folder / "upper/etc/kubernetes/manifests/etcd.yaml").exists(),
            240,
        )
        assert process.poll() is None, process.communicate()[0][-6000:]
    finally:
        lab.kill(process)
    second.shell("systemctl stop 'gpufleet-kubeadm-join-*'; test ! -e /var/lib/gpufleet/cluster.json")
    result = play("-vvv").succeeded()
    assert etcd_members("cp-3") == ["cp-1", "cp-2", "cp-3"]
    assert f"server: https://{ADDRESS}:6443" in KUBECONFIG.read_text()
    assert not result.says(r"certificateKey|\"key\": \"[0-9a-f]{64}")
    lab.until(lambda: not lab.get("secret", "kubeadm-certs", "--namespace=kube-system"))
    assert play().succeeded().changes == 0


def test_harmless_changes_apply_and_the_others_wait_for_a_drain():
    variables.update(kubeadm_certificate_names=["api.example.com"])
    workers["t4-1"], workers["a100-1"]["gpufleet_mig_layout"] = {}, None
    workers["h100-1"].update(gpufleet_time_slicing=2, kubeadm_kubelet_settings={}, gpufleet_networks={})
    before = flags("cp-1", "kube-apiserver")
    play().failed_with(
        "t4-1: change how its GPUs are shared, under default/week-long",
        "a100-1: change its MIG layout",
        "h100-1: .*restart kubelet",
    )
    assert offers("t4-1") == {"nvidia.com/gpu.shared": 4}
    assert lab.get("pod", "week-long")["status"]["containerStatuses"][0]["restartCount"] == 0
    assert flags("cp-1", "kube-apiserver") == before
    lab.kubectl("get", "--raw=/readyz", "--tls-server-name=api.example.com")


def test_what_the_real_programs_would_refuse_is_refused():
    play(kubeadm_extra_args={"scheduler": {"no-such-flag": 1}}).failed_with(
        "kube-scheduler refuses its flags .*no-such-flag"
    )
    play("--limit=t4-1", kubeadm_kubelet_settings={"maxPod": 5}).failed_with('kubelet refuses .*unknown field "maxPod"')


def test_upgrade_applies_them_and_what_has_no_line_any_more_is_gone():
    variables["kubeadm_extra_args"] = {"api_server": {"event-ttl": "3h"}}
    workers["h100-1"], workers["a100-1"] = {}, {}
    lab.kubectl("delete", "pod", "week-long", "--ignore-not-found")
    play(playbook="upgrade", gpufleet_upgrade_batch="100%").succeeded()
    assert all("--event-ttl=3h" in flags(name, "kube-apiserver") for name in ("cp-1", "cp-2", "cp-3"))
    assert kubelet("h100-1")["topologyManagerPolicy"] == "none"
    expected = (
        {"nvidia.com/gpu": 8, "rdma/rdma_ib": 100},
        {"nvidia.com/gpu": 2, "rdma/rdma_roce": 100},
        {"nvidia.com/gpu": 1},
    )
    lab.until(lambda: tuple(map(offers, WORKERS)) == expected)
    assert "gpufleet" not in lab.kubectl("get", "configmaps", "--namespace=gpu-operator")
    assert lab.kubectl("get", "network-attachment-definitions,ippools,sriovnetworknodepolicies", "-A") == ""
    assert lab.kubectl("get", "sriovoperatorconfigs,sriovnetworknodestates", "-A") == ""
    assert "secondaryNetwork" not in lab.get("nicclusterpolicy", "nic-cluster-policy")["spec"]


def test_the_api_and_site_survive_the_loss_of_the_first_control_plane():
    lab.power_off("cp-1")
    lab.until(api_answers)
    lab.until(lambda: "NotReady" in lab.kubectl("get", "node", "cp-1"))
    workers["t4-1"]["gpufleet_time_slicing"] = 3
    play("--timeout=2").failed_with(
        r"cp-1\]: UNREACHABLE", r"t4-1 yes \S+ \S+ gpu: 3 - passed", "the control plane cp-1 is not Ready"
    )


def test_control_planes_are_removed_only_while_etcd_keeps_its_quorum():
    KUBECONFIG.rename(KUBECONFIG.with_name("moved"))
    others.use(KUBECONFIG.with_name("moved"))
    play(playbook="remove_node", gpufleet_remove="cp-2").failed_with(
        "etcd would lose its quorum: .* cp-1 is not healthy"
    )
    assert "unschedulable" not in lab.get("node", "cp-2")["spec"]
    play("--timeout=2", playbook="remove_node", gpufleet_remove="cp-1,cp-2").succeeded()
    assert etcd_members("cp-3") == ["cp-3"]
    assert lab.host("cp-2").shell(f"ls /var/lib/etcd; ip address | grep {ADDRESS} || true") == ""
    lab.until(api_answers)


def test_reset_needs_the_name_and_afterwards_site_works_again():
    inventory["kube_control_plane"]["hosts"] = {"cp-2": None, "cp-3": None}
    play(playbook="reset", gpufleet_confirm="other").failed_with("-e gpufleet_confirm=gpufleet")
    KUBECONFIG.with_name("moved").rename(KUBECONFIG)
    others.use(KUBECONFIG)
    play(playbook="reset", gpufleet_confirm="gpufleet").succeeded()
    assert not KUBECONFIG.exists()
    assert lab.host("h100-1").shell("ctr --namespace k8s.io containers list --quiet") == ""
    for group in ("kube_node", "gpu_nodes", "rdma_nodes"):
        inventory[group]["hosts"] = {}
    inventory["kube_node"]["hosts"] = {"t4-1": {"kubeadm_node_address": "192.0.2.201"}}
    del variables["gpufleet_cni"]
    play().succeeded()
    assert etcd_members("cp-2") == ["cp-2", "cp-3"]
    assert (
        lab.get("node", "t4-1")["metadata"]["annotations"]["flannel.alpha.coreos.com/node-public-ip"] == "192.0.2.201"
    )
