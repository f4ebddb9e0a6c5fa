import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.editing import docker
from tests.unit.support import run_module


def edit(text, flags=(), **options):
    options = {"nvidia_runtime": "keep", "unlimited_locked_memory": False, "settings": {}, **options}
    after, reloads = docker.edit("daemon.json", text, options, flags)
    assert docker.edit("daemon.json", after, options, flags)[0] == after
    return json.loads(after or "{}"), reloads


def test_every_real_file_gets_the_runtime_and_keeps_the_rest_and_the_invalid_one_is_refused(samples):
    files = sorted((samples / "docker-daemon-json").iterdir())
    assert len(files) > 1
    for path in files:
        if path.name.startswith("INVALID"):
            with pytest.raises(Refusal, match=r"daemon\.json is not valid JSON: .* line \d+"):
                edit(path.read_text(), nvidia_runtime="default")
            continue
        before = json.loads(path.read_text())
        after, reloads = edit(path.read_text(), nvidia_runtime="default")
        assert after["runtimes"]["nvidia"]["path"].endswith("nvidia-container-runtime")
        assert after == {"runtimes": after["runtimes"], **before, "default-runtime": "nvidia"}
        assert reloads


def test_mirrors_and_options_are_added_to_and_a_null_removes():
    before = {"registry-mirrors": ["https://a"], "exec-opts": ["driver=a", "other=b"], "debug": True}
    settings = {"registry-mirrors": ["https://b"], "exec-opts": ["driver=c"], "debug": None}
    after = {"registry-mirrors": ["https://a", "https://b"], "exec-opts": ["driver=c", "other=b"]}
    assert edit(json.dumps(before), settings=settings) == (after, False)


@pytest.mark.parametrize(
    ("flag", "key"),
    [("-H", "hosts"), ("--add-runtime", "runtimes"), ("--log-opt", "log-opts"), ("--graph", "data-root")],
)
def test_a_key_that_the_unit_passes_as_a_flag_is_refused(flag, key):
    with pytest.raises(Refusal, match=f"passes {flag}, .* has {key} too"):
        edit("{}", [flag, "--containerd"], settings={key: {"a": 1}})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1, "a": 2}', "key a twice"),
        ("[]", "JSON object"),
        ("[" * 99999, "not valid JSON"),
        ('{"a": 1,}', "line 1"),
    ],
    ids=range(4),
)
def test_an_ambiguous_file_is_refused(text, cause):
    with pytest.raises(Refusal, match=cause):
        edit(text, nvidia_runtime="present")


VALUES = st.recursive(
    st.text() | st.integers() | st.booleans(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.text("abc-"), VALUES), st.sampled_from([None, 2, "\t"]))
def test_adding_and_removing_the_runtime_leaves_every_other_setting(config, indent):
    added, _reloads = edit(json.dumps(config, indent=indent), nvidia_runtime="default")
    assert edit(json.dumps(added), nvidia_runtime="absent") == (
        {**config, "runtimes": {}, "default-runtime": "runc"},
        True,
    )


def test_the_module_edits_any_path_and_keeps_passwords_out_of_the_diff(tmp_path):
    path = tmp_path / "daemon.json"
    path.write_text('{"proxies": {"http-proxy": "http://u:s3cr3t@p"}, "log-opts": {"splunk-token": "s3cr3t"}}')
    result = run_module("docker_config", f"path={path} nvidia_runtime=present restart=false", "--diff", "-vvv")
    assert '+    "runtimes"' in result.stdout
    assert "s3cr3t" not in result.stdout + result.stderr
    assert json.loads(path.read_text())["log-opts"] == {"splunk-token": "s3cr3t"}
