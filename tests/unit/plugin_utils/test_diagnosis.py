"""The doctor's rules on what the lab cannot plant, and on real captures."""

import json
import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import nvidia_smi
from plugins.module_utils.evidence import drivers, pcie
from plugins.plugin_utils.cluster import stacks
from plugins.plugin_utils.cluster.helm_storage import Revision
from plugins.plugin_utils.data import merge
from plugins.plugin_utils.devices import rdma_pools
from plugins.plugin_utils.diagnosis import doctor, evidence, gpu_rules, rdma_rules
from plugins.plugin_utils.diagnosis.case import Case
from plugins.plugin_utils.diagnosis.reports import Report
from plugins.plugin_utils.diagnosis.rules import FAULT, Finding
from tests import fleets
from tests.unit.support import FakeHost, real_h100, surveyed, with_hardware


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return with_hardware(tmp_path_factory.mktemp("root"))


@pytest.fixture
def case(host):
    return fleets.healthy_cases(host, 1)[0][0]


def checks(case):
    return [one.check for one in doctor.examine([case], case.cluster).findings]


def crashing(name, image="any", owner="DaemonSet"):
    return merge(
        fleets.plugin_pod("nvidia-device-plugin", ""),
        {
            "metadata": {"name": name, "ownerReferences": [{"kind": owner}]},
            "spec": {"containers": [{"image": image}]},
            "status": {"conditions": []},
        },
    )


def test_a_healthy_fleet_gives_no_finding(host):
    report = doctor.examine(*fleets.healthy_cases(host, 3))
    assert (report.findings, set(report.nodes["gpu-0000"]["layers"].values())) == ([], {"ok"})


@pytest.mark.parametrize(
    ("facts", "check"),
    [
        ({"modules": [], "gpu": {"secure_boot": True}}, "module_loaded"),
        ({"gpu": {"flavour": "proprietary"}}, "gpudirect"),
        ({"gpu": {"apt_error": "E: Conflicting values"}}, "package_sources"),
        ({"gpu": {"fabric_manager": "580.1"}}, "fabric_manager_version"),
        ({"gpu": {"has_toolkit": False}}, "toolkit_installed"),
        ({"gpu": {"obeys_variable": True}, "runtime": {"default": "nvidia"}}, "gpu_leak"),
        ({"runtime": {"active": False, "error": ""}}, "runtime_running"),
        ({"runtime": {"active": False, "frozen_templates": ["config.toml.tmpl"]}}, "runtime_config"),
        ({"runtime": {"cri": []}}, "cri_enabled"),
        ({"runtime": {"cdi": False}}, "nvidia_runtime"),
        ({"runtime": {"locked_memory": "65536"}}, "locked_memory"),
    ],
)
def test_a_fact_of_the_host_gives_one_finding(case, facts, check):
    assert checks(replace(case, facts=merge(case.facts, facts))) == [check]


def test_only_the_first_broken_layer_is_named(case):
    case.facts = merge(case.facts, {"modules": [], "gpu": {"has_toolkit": False}})
    case.survey, case.node["status"]["allocatable"] = replace(case.survey, driver=None), {"rdma/rdma_ib": "1"}
    report = doctor.examine([case], case.cluster)
    assert [one.layer for one in report.findings] == ["kernel module"]
    assert report.nodes[case.host]["layers"]["gpu resources"] == "not checked"


@pytest.mark.parametrize(
    ("changes", "check"),
    [
        (lambda one: {"gpus": [replace(gpu, device_id="1db5") for gpu in one.gpus]}, "driver_suits_gpus"),
        (
            lambda one: {"nvswitches": [], "hcas": [*one.compute_hcas, replace(one.hcas[0], role="nvswitch", name="")]},
            "switch_modules",
        ),
        (lambda one: {"versions": {**one.versions, "kubeadm": "1.35.0"}, "cgroup_version": 1}, "version_set"),
        (lambda one: {"reboot_reasons": {"mlx5_core": "stale"}}, "stack_loaded"),
    ],
)
def test_a_fact_of_the_survey_gives_one_finding(case, changes, check):
    assert checks(replace(case, survey=replace(case.survey, **changes(case.survey)))) == [check]


@pytest.mark.parametrize(
    ("pod", "check"),
    [
        (crashing("nvidia-driver-daemonset-a"), "one_driver_owner"),
        (crashing("mofed-a"), "stack_container"),
        (crashing("rdma-shared-dp-ds-b"), "rdma_plugin_running"),
        (crashing("nvidia-device-plugin-second"), "one_gpu_plugin"),
        (crashing("operator", "nvidia/gpu-operator:v1", "ReplicaSet"), "operators_running"),
        (
            merge(crashing("job", owner="Job"), {"status": {"phase": "Failed", "reason": "UnexpectedAdmissionError"}}),
            "admission_errors",
        ),
    ],
)
def test_a_pod_gives_one_finding(case, pod, check):
    case.pods.append(pod)
    assert checks(case) == [check]


def test_the_operators_driver_pod_is_blamed_where_the_host_has_no_driver(case):
    case.pods.append(crashing("nvidia-driver-daemonset-a"))
    assert checks(replace(case, survey=replace(case.survey, versions={}))) == ["driver_container"]


def test_a_training_pod_without_shared_memory_or_with_a_fixed_gid_is_named(case):
    container = {
        "image": "a",
        "resources": {"limits": {"nvidia.com/gpu": "1", "rdma/a": "1"}},
        "env": [{"name": "NCCL_IB_GID_INDEX"}],
    }
    changes = {"metadata": {"annotations": {"k8s.v1.cni.cncf.io/networks": "a"}}, "spec": {"containers": [container]}}
    case.pods.append(merge(crashing("job", owner="Job"), changes))
    assert checks(case) == ["shared_memory", "fixed_gid_index"]


@pytest.mark.parametrize(
    ("pod", "node", "said"),
    [
        (
            {"nodeSelector": {"nvidia.com/gpu.present": "true"}},
            {},
            "kubectl label node gpu-0000 nvidia.com/gpu.present=true",
        ),
        ({}, {"spec": {"taints": [{"key": "team", "effect": "NoSchedule"}]}}, "would not tolerate its taint team"),
        ({"runtimeClassName": "other"}, {}, "RuntimeClass other"),
        ({}, {"metadata": {"name": "gpu-0000", "labels": {}}}, "NFD has not given it"),
    ],
)
def test_a_missing_plugin_pod_is_explained(case, pod, node, said):
    del case.pods[0]
    case.node.update(node)
    case.cluster.agents[0] = replace(case.cluster.agents[0], pod={**case.cluster.agents[0].pod, **pod})
    assert said in doctor.examine([case], case.cluster).text()


def test_the_clusters_own_faults_are_named(case):
    cluster, sent = case.cluster, "{kind: ClusterPolicy, spec: {cdi: {enabled: true, newer: true}}}"
    cluster.releases["gpu_operator"] = Revision("", {"manifest": sent, "chart": {"metadata": {"version": "1"}}})
    cluster.agents += [stacks.Agent(name, "node-feature-discovery-worker", {"containers": []}) for name in "ab"]
    cluster.plugin_configs["map/any"] = "version: v1\nresources: {}"
    cluster.nic_policies = [{"metadata": {"name": "mine"}, "spec": {"ofedDriver": {}}}]
    case.node["metadata"]["labels"]["nvidia.com/gpu-driver-upgrade-state"] = "upgrade-failed"
    del case.pods[1]
    assert checks(case) == [
        "operator_upgrade",
        "live_reload",
        "rdma_plugin_placed",
        "crds_current",
        "one_nfd",
        "plugin_configs",
    ]


def test_resources_that_are_unhealthy_unselected_or_not_on_offer_are_named(case):
    case.node["status"].update(capacity={"nvidia.com/gpu": "8"}, allocatable={"nvidia.com/gpu": "7"})
    assert checks(case) == ["gpus_offered", "shares_offered"]
    wrong = {"configList": [{"resourceName": "a", "rdmaHcaMax": 1, "selectors": {"linkTypes": ["IB"]}}]}
    case.cluster.pools = lambda _node: rdma_pools.parse(wrong)
    assert "Write infiniband" in doctor.examine([case], case.cluster).text()


def test_roce_rails_in_one_subnet_are_named(tmp_path):
    addresses = {"10.0.0.1": "ens1np0", "10.0.0.2": "ens2np0"}
    survey = replace(
        surveyed(with_hardware(tmp_path, "a100-roce")), addresses=addresses, prefix_lengths=dict.fromkeys(addresses, 24)
    )
    (found,) = rdma_rules.rail_subnets.apply(Case("a", {"rdma": {"answers_any_arp": True}}, survey))
    assert found.evidence == "ens1np0, ens2np0 share 10.0.0.0/24."


def test_a_drop_in_that_erases_the_cri_section_and_a_flag_that_docker_has_twice_are_named(case):
    section = '[plugins."io.containerd.grpc.v1.cri"]\n'
    texts = {evidence.CONTAINERD: f'version = 2\nimports = ["a.toml"]\n{section}enable_cdi = true\n'}
    texts["/etc/containerd/a.toml"] = section
    found = {"kind": "containerd", "active": True, "locked_memory": "infinity", "texts": texts, "effective": ""}
    case.facts = {**case.facts, "runtime": evidence.summarize_runtime(found, "1.7.24")}
    assert checks(replace(case, survey=replace(case.survey, versions={"containerd": "1.7.24"}))) == ["one_cri_section"]
    # The operator's toolkit copies the whole section.
    texts["/etc/containerd/a.toml"] = f"{section}enable_cdi = true\nfurther = 1\n"
    case.facts = {**case.facts, "runtime": evidence.summarize_runtime(found, "1.7.24")}
    assert checks(replace(case, survey=replace(case.survey, versions={"containerd": "1.7.24"}))) == []
    twice = evidence.summarize_runtime({"kind": "docker", "text": '{"hosts": []}', "flags": ["-H"]}, None)
    assert "passes -H" in twice["problems"][0]


def test_the_real_h100s_downgraded_links_and_acs_raise_no_alarm(samples, tmp_path):
    host, entries = real_h100(samples, tmp_path)
    for folder in [path for path in tmp_path.glob("sys/devices/**/0000:*") if path.name[5:] in entries]:
        entry = entries[folder.name[5:]]
        for kind, line in {"max": "LnkCap", "current": "LnkSta"}.items():
            speed, width = re.search(rf"{line}:.*Speed ([\d.]+).*Width x(\d+)", entry).groups()
            (folder / f"{kind}_link_speed").write_text(f"{speed} GT/s PCIe")
            (folder / f"{kind}_link_width").write_text(width)
        redirects = 12 * bool(re.search(r"ACSCtl:.*Redir\+", entry))
        (folder / "config").write_bytes(bytes(256) + bytes([13, 0, 1, 0, 31, 0, redirects, 0]))
    survey = surveyed(host)
    case = Case("a", {"pcie": pcie.read(host, survey)}, survey)
    assert len(list(gpu_rules.peer_paths(case))) == 16
    assert gpu_rules.pcie_links.apply(case) + gpu_rules.access_control.apply(case) == []


def test_the_real_rails_and_gpus_raise_no_alarm(samples, tmp_path, case):
    shutil.copytree(samples / "infiniband-sysfs/h100-8hca-plus-bond", tmp_path / "sys/class/infiniband")
    host = FakeHost(tmp_path)
    survey = surveyed(host)
    rails = Case("a", {"rdma": drivers.rdma(host, survey)}, survey)
    assert [found for rule in doctor.BY_LAYER["ports"] for found in rule.apply(rails)] == []
    for path in (samples / "nvidia-smi-xml").iterdir():
        case.survey = replace(case.survey, driver=nvidia_smi.parse(path.read_text()))
        assert gpu_rules.mig_instances.apply(case) == [], path.name


@given(st.binary(max_size=600))
def test_any_configuration_space_is_read_to_its_end(config):
    assert pcie.redirects(bytes(256) + config) <= (b"\x0d\x00" in config)


@given(st.text())
def test_text_from_hosts_stays_text_in_every_form(text):
    secrets = "abcdef.0123456789abcdef https://u:hunter2@h password: hunter2"
    report = Report("doctor", [], findings=[Finding("n", "host", FAULT, "c", f"<script>{text}", secrets)])
    report.finish()
    assert "<script>" not in report.html()
    assert ElementTree.fromstring(report.junit()).find("testcase/failure").get("message").startswith("<script>")
    assert json.loads(report.json())["version"] == 1
    assert not re.search("hunter2|0123456789abcdef|\x1b", report.text())


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ({"failed": True, "timedout": {"period": 240}, "msg": "Task failed"}, "it did not answer in time"),
        ({"failed": True, "msg": "Missing sudo password"}, "Missing sudo password"),
    ],
)
def test_a_host_without_evidence_is_reported_with_the_cause(case, result, cause):
    case.facts = {"pcie": case["pcie"], **evidence.of("silent", result)}
    (finding,) = doctor.examine([case], None).findings
    assert (finding.check, finding.evidence) == ("reachable", f"{cause}.")


def label(case, **labels):
    case.node["metadata"]["labels"].update({f"nvidia.com/{key.replace('_', '.')}": on for key, on in labels.items()})


def learn(case, **facts):
    case.facts = merge(case.facts, facts)


def without_plugin(case, place, agents=False):
    del case.pods[place]
    if agents:
        del case.cluster.agents[place]


def first_rail(case):
    return case.survey.compute_hcas[0]


def flap(case):
    before = {"boot_id": case.survey.boot_id, "link_downs": {"mlx5_0": 1}}
    learn(case, baseline=before, rdma={"link_downs": {"mlx5_0": 4}})


SYMPTOMS = {
    "no NVIDIA GPU is on its PCI bus": lambda case: case.survey.gpus.clear(),
    "there is no NVIDIA module for kernel": lambda case: (learn(case, modules=[]), case.survey.versions.clear()),
    "the next kernel, 7.0, has no NVIDIA module": lambda case: learn(case, gpu={"unbuilt_kernels": ["7.0"]}),
    "/etc/cdi/a.yaml names libcuda.so.1.2, which is gone": lambda case: learn(
        case, gpu={"stale_specs": {"/etc/cdi/a.yaml": "libcuda.so.1.2"}}
    ),
    "/dev/char lacks links": lambda case: learn(case, gpu={"has_device_links": False}),
    "nvidia-container-toolkit-a": lambda case: case.pods.append(crashing("nvidia-container-toolkit-a")),
    "containerd has no nvidia runtime": lambda case: case.facts["runtime"]["handlers"].pop("nvidia"),
    "Set SystemdCgroup = true": lambda case: learn(case, runtime={"handlers": {"nvidia": False}}),
    "it has not joined the cluster": lambda case: vars(case.survey).update(membership=None),
    "the kubelet is not running: no swap": lambda case: learn(case, kubelet={"running": False, "error": "no swap"}),
    "the cluster has no such Node": lambda case: vars(case).update(node={}),
    "keeps the operator's pods off": lambda case: (without_plugin(case, 0), label(case, gpu_deploy_operands="false")),
    "its MIG layout own failed": lambda case: label(case, mig_config="own", mig_config_state="failed"),
    "it has no HCA for compute": lambda case: case.survey.hcas.clear(),
    "/dev/infiniband has no umad. Load ib_umad": lambda case: learn(case, rdma={"devices": ["uverbs0", "rdma_cm"]}),
    "rdma system set netns shared": lambda case: learn(case, rdma={"exclusive": True}),
    "the next kernel, 7.0, lacks the vendor's RDMA": lambda case: learn(case, rdma={"unbuilt_kernels": ["7.0"]}),
    "has a GUID of zero": lambda case: learn(case, rdma={"guids": {first_rail(case).name: "0000:0000:0000:0000"}}),
    "the link of mlx5_0 went down 3 times": flap,
    "the cluster has no RDMA device plugin": lambda case: without_plugin(case, 1, agents=True),
    "no RDMA plugin pod is on it": lambda case: without_plugin(case, 1),
    "its config is not JSON": lambda case: vars(case.cluster).update(pool_problem="its config is not JSON."),
}


@pytest.mark.parametrize("said", SYMPTOMS)
def test_a_symptom_is_named_with_its_cause(case, said):
    SYMPTOMS[said](case)
    findings = doctor.examine([case], case.cluster).findings
    assert said in " ".join(f"{one.evidence} {one.fix}" for one in findings)
