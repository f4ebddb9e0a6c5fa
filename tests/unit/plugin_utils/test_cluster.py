import io
import json
import tarfile

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.cluster import addons, helm_values, kubeconfig, nodes, proof_pod, records
from plugins.plugin_utils.cluster.records import Record
from plugins.plugin_utils.data import dig, leaves
from plugins.plugin_utils.planning.settings import Settings

NETWORK_OPERATORS = ["network-operator-v26.4.1", "network-operator-v26.7.0-rc.2"]


def options(role, **given):
    return Settings({f"{role}_{name}": value for name, value in given.items()}).of_role(role)


@pytest.mark.parametrize(
    ("addon", "chart"),
    [
        *(("gpu_operator", f"gpu/gpu-operator-{version}") for version in ("v26.3.3", "v26.7.0")),
        *(("network_operator", f"rdma/{name}/deployment/network-operator") for name in NETWORK_OPERATORS),
    ],
)
def test_every_derived_value_exists_in_the_real_chart(upstream, addon, chart):
    real = yaml.safe_load((upstream / chart / "values.yaml").read_text())
    everything = {"owns_driver": True, "owns_toolkit": True, "driver_version": "580.1.2"}
    for keys, _value in leaves(addons.release(addon, options(addon, **everything)).values):
        # The parent chart lists only the subchart's values that it overrides.
        known = keys[:2] if keys[0] == "node-feature-discovery" else keys
        assert dig(real, known) is not None, keys


@pytest.mark.parametrize(
    ("addon", "values", "advice"),
    [
        ("gpu_operator", {"operator": {"defaultRuntime": "docker"}}, "operator.defaultRuntime, .* detects the runtime"),
        ("network_operator", {"ofedDriver": {"deploy": True}}, "ofedDriver.deploy, .* Use ofed_source: operator"),
    ],
)
def test_a_value_that_upstream_removed_names_its_replacement(addon, values, advice):
    with pytest.raises(Refusal, match=advice):
        addons.release(addon, options(addon, values=values))


def test_only_a_value_that_changes_nothing_counts_as_ignored(tmp_path):
    chart = {"c/values.yaml": "image: {tag: a}\nlabels: {}\n", "c/templates/a.yaml": "{{ .Values.image.digest }}"}
    with tarfile.open(tmp_path / "c.tgz", "w:gz") as archive:
        for name, text in chart.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    values = {"image": {"tagg": "b", "digest": "c"}, "labels": {"any": "d"}, "subchart": {"e": 1}}
    found = helm_values.ignored(str(tmp_path / "c.tgz"), values, values, lambda used: str(used.get("subchart")))
    assert found == ["the chart has no value image.tagg, so Helm ignores it. Did you mean tag?"]


def test_values_follow_the_owners_and_the_users_come_last():
    release = addons.release("gpu_operator", options("gpu_operator", values={"dcgmExporter": {"enabled": False}}))
    assert [release.values[key] for key in ("driver", "toolkit", "dcgmExporter")] == [{"enabled": False}] * 3


def test_a_record_of_format_1_opens_and_a_newer_one_is_refused():
    stored = (
        '{"format":1,"gpus":["0000:19:00.0"],"kind":"k","versions":{"ofed":"3.5.0"},"hcas":[{"device_id":"1021",'
        '"driver":"mlx5_core","link_layer":"infiniband","name":"mlx5_0","netdev":"ib0","pci_address":"0000:1a:00.0",'
        '"role":"compute","vendor_id":"15b3"}]}'
    )
    node = {"metadata": {"name": "n", "annotations": {records.HARDWARE: stored}}}
    assert json.loads(Record.on(node).encoded()) == json.loads(stored)
    node["metadata"]["annotations"][records.HARDWARE] = '{"format":2}'
    with pytest.raises(Refusal, match="newer"):
        Record.on(node)


TAINTS = st.lists(
    st.builds(
        dict,
        key=st.sampled_from("ab"),
        value=st.sampled_from("xy"),
        effect=st.sampled_from(["NoSchedule", "NoExecute"]),
    ),
    unique_by=nodes.taint_id,
)


@given(TAINTS, TAINTS, st.booleans())
def test_taints_converge_spare_those_of_others_and_evict_only_when_allowed(first, second, disturb):
    foreign = {"key": "theirs", "effect": "NoSchedule"}
    node = {"metadata": {"name": "n"}, "spec": {"taints": [foreign]}}
    for taints in (first, second):
        wanted = nodes.WantedNode("n", {}, taints, None)
        patch = nodes.changes(node, wanted, disturb=disturb)
        node["metadata"].update(patch.get("metadata", {}))
        node["spec"].update(patch.get("spec", {}))
        assert nodes.changes(node, wanted, disturb=disturb) == {}
        expected = [foreign, *(taint for taint in taints if disturb or taint["effect"] != "NoExecute")]
        assert sorted(map(nodes.taint_text, node["spec"]["taints"])) == sorted(map(nodes.taint_text, expected))


@pytest.mark.parametrize(
    ("output", "complaint"),
    [
        ("GPU 0: A\nuverbs1\nuverbs10\nfinished", None),
        ("GPU 0: A\nuverbs10\nfinished", "uverbs1"),
        ("GPU 0: A\nGPU 1: B\nuverbs1\nfinished", "saw 2"),
        ("", "no output"),
    ],
)
def test_the_proof_pod_must_see_one_gpu_and_every_rail(output, complaint):
    found = proof_pod.shortfall(output, gpus=1, verbs_devices=["uverbs1"])
    assert complaint in found if complaint else found is None


def test_a_refreshed_kubeconfig_keeps_the_users_context():
    def config(key, **context):
        cluster = {"name": "c", "cluster": {"certificate-authority-data": "Y2E=", "server": "https://a"}}
        return yaml.safe_dump(
            {"clusters": [cluster], "users": [{"name": "u", "user": {"key": key}}], "contexts": [context]}
        )

    assert kubeconfig.refreshed(config("old", namespace="mine"), config("new"), "f") == config("new", namespace="mine")
    with pytest.raises(Refusal, match="not a kubeconfig of one cluster"):
        kubeconfig.refreshed(yaml.safe_dump({"clusters": [{}, {}]}), config("new"), "f")
