import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.editing import rke, rke_layout
from tests.unit.support import run_module

NEW = {"address": "192.0.2.9", "user": "rke", "role": ["worker"]}
RICH = {
    **NEW,
    "port": 2222,
    "hostname_override": "gpu-9",
    "labels": {"nvidia.com/gpu.present": True},
    "taints": [{"key": "gpu", "value": "on", "effect": "NoSchedule"}],
}
PLAIN = "nodes:\n  - address: a\n    user: u\n    role: [etcd]\nservices: {}\n"
ENTRY = "  - address: 192.0.2.9\n    user: rke\n    role: [worker]\n"


def only_inserts(before, after):
    rest = iter(after.splitlines(keepends=True))
    return all(any(line in (other, other.rstrip("\r\n")) for other in rest) for line in before.splitlines(True))


def test_every_real_file_takes_a_node_and_gives_it_back(samples):
    paths = sorted((samples / "rke-cluster-yml").iterdir())
    assert len(paths) >= 10
    for before in (path.read_bytes().decode() for path in paths):
        after = rke.add(before, [RICH], "f")
        old, new = yaml.safe_load(before), yaml.safe_load(after)
        assert only_inserts(before, after)
        assert {**new, "nodes": new["nodes"][:-1]} == old
        assert (new["nodes"][-1]["labels"], new["nodes"][-1]["taints"]) == (
            {"nvidia.com/gpu.present": "true"},
            RICH["taints"],
        )
        assert rke.add(after, [RICH], "f") == after
        assert rke.remove(after, [NEW["address"]], "f") == before


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (PLAIN, ENTRY),
        (
            "nodes:\n- user: 'u'\n  address: \"a\"\n  role:\n  - etcd\n",
            "- user: 'rke'\n  address: \"192.0.2.9\"\n  role:\n  - worker\n",
        ),
        (
            "nodes:\n    -   address: a\n        role:\n            - etcd\n\n"
            "    -   address: b\n        role:\n            - etcd\n        # labels:\n",
            "\n    -   address: 192.0.2.9\n        role:\n            - worker\n        user: rke\n",
        ),
        ("nodes:\n  -\n    address: a\n    ssh_key: |\n      KEY\n", ENTRY),
        ("nodes:\n", ENTRY),
        ("nodes:\n  - {address: a}", f"\n{ENTRY}"),
        ("\ufeff" + PLAIN.replace("\n", "\r\n"), ENTRY.replace("\n", "\r\n")),
        ("nodes:\n  - address:\ta\n---\nnodes: [\n", ENTRY),
        ('{\n "nodes": [\n  {"address": "a"}\n ]\n}\n', f"  {json.dumps(NEW)},\n"),
    ],
)
def test_the_new_lines_are_in_the_files_own_style(before, added):
    after = rke.add(before, [NEW], "f")
    assert added in after
    assert after.replace(added, "") == before


@pytest.mark.parametrize(
    ("text", "node", "cause"),
    [
        (PLAIN, {**NEW, "roles": []}, "would ignore the key roles"),
        (PLAIN, {**NEW, "role": "worker"}, r"like \[worker\]"),
        (PLAIN, {**NEW, "labels": {"cuda": 12.1}}, "Quote it"),
        (PLAIN, {**NEW, "hostname_override": "A"}, "already named a"),
        (PLAIN, {**NEW, "address": "a"}, "with another user and role"),
        ("nodes: [{address: a}]\n", NEW, "on one line"),
        (PLAIN + PLAIN, NEW, "exactly once"),
        ("", NEW, "exactly once"),
        ("nodes:\n  - address: a\n user: b\n", NEW, "not valid YAML at line 3"),
        ("x: &n\n  - address: a\nnodes: *n\n", NEW, "would mean something else"),
        ("nodes:\n" + "- " * 100_000, NEW, "more than 64 levels"),
        (
            "a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)),
            NEW,
            "items",
        ),
    ],
    ids=range(12),
)
def test_what_cannot_be_done_safely_is_refused(text, node, cause):
    with pytest.raises(Refusal, match=cause):
        rke.add(text, [node], "f")


def test_an_entry_whose_anchor_others_use_is_not_removed():
    with pytest.raises(Refusal, match="anchor"):
        rke.remove("nodes:\n  - &w {address: a, user: u}\n  - {<<: *w, address: b}\n", ["a"], "f")


def test_a_diff_shows_no_key():
    before = (
        "nodes:\n  - address: a\n  - address: b\n    ssh_key: |\n      -----BEGIN K\n      s3cr3t\n      -----END K\n"
    )
    for after in (
        rke.add(before, [{**NEW, "ssh_key": "-----BEGIN K\ns3cr3t\n-----END K"}], "f"),
        rke.remove(before, ["b"], "f"),
    ):
        assert "s3cr3t" not in rke.diff(before, after, "f")["prepared"]
        assert "- address: " in rke.diff(before, after, "f")["prepared"]


TEXT = st.text(min_size=1) | st.sampled_from(
    ["no", "y", "022", "1e3", "~", "null", "a: b", "#", "{{ x }}", "1.10", "<<"]
)


@given(
    st.dictionaries(TEXT, TEXT, max_size=3),
    TEXT,
    st.integers(2, 6),
    st.sampled_from([False, None]),
    st.sampled_from([None, "'", '"']),
)
def test_any_text_stays_text_in_any_layout(labels, user, indent, flow, quote):
    content = {"nodes": [{**NEW, "address": "a", "labels": {"a": "b"}}], "services": {"etcd": {}}}
    before = yaml.safe_dump(content, indent=indent, default_flow_style=flow, default_style=quote)
    node = {**NEW, "user": user, "labels": labels}
    after = rke.add(before, [node], "f")
    assert rke_layout.parse(after, "f")[0]["nodes"][-1] == node == yaml.safe_load(after)["nodes"][-1]
    assert rke.remove(after, [NEW["address"]], "f") == before


def test_the_module_works_alone_and_keeps_every_other_byte(tmp_path):
    path, before = tmp_path / "cluster.yml", ("\ufeff# 节点 {{ x }}\n" + PLAIN).replace("\n", "\r\n").encode()
    path.write_bytes(before)
    arguments = json.dumps({"path": str(path), "nodes": [NEW]})
    assert "+  - address: 192.0.2.9" in run_module("rke_config", arguments, "--check", "--diff").stdout
    assert path.read_bytes() == before
    assert "CHANGED" in run_module("rke_config", arguments).stdout
    assert path.read_bytes() == before.replace(b"services", ENTRY.replace("\n", "\r\n").encode() + b"services")
    assert [backup.read_bytes() for backup in tmp_path.glob("*~")] == [before]
    assert "SUCCESS" in run_module("rke_config", arguments).stdout


@pytest.mark.parametrize(
    ("text", "node", "said"),
    [
        (PLAIN, {**NEW, "user": ""}, "needs an address and a user"),
        (PLAIN, {**NEW, "taints": ["gpu=on:NoSchedule"]}, "taints as a list of key, value and effect"),
        ("nodes: [a]\n", NEW, "is not a list of entries with an address"),
    ],
)
def test_a_malformed_entry_is_refused_whether_new_or_old(text, node, said):
    with pytest.raises(Refusal, match=said):
        rke.add(text, [node], "f")


def test_the_last_node_is_never_removed():
    with pytest.raises(Refusal, match="without nodes"):
        rke.remove(PLAIN, ["a"], "f")
