"""Secrets stay out of files' diffs and units' environments, and our logins leave a host again."""

import base64
import json

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import credentials, files, logins, redact, registries, units
from plugins.plugin_utils.editing import containerd
from tests.unit.support import FakeHost

WORD = "zq7Hx"
ODD = st.text(st.sampled_from([*"\\\"'`$#@:/%{}[],= \n\té", "a"]), max_size=6)
SECRETS = st.builds(lambda before, after: f"{before}{WORD}{after}", ODD, ODD)
NAMES = st.sampled_from(["NGC_KEY", "x", "splunk-url", "a.b", "header"])
CONFIG = "/etc/containerd/config.toml"


@given(NAMES, SECRETS, st.sampled_from([json.dumps, lambda value: json.dumps(value, indent=2), tomlkit.dumps]))
def test_a_string_under_an_unknown_key_is_hidden_and_a_safe_one_is_shown(name, secret, dump):
    settings = {
        "default-runtime": "nvidia",
        name: secret,
        "table": {"list": ["a", secret], "root": "/srv", name: [secret]},
    }
    shown = redact.settings(dump(settings))
    assert (WORD in shown, "nvidia" in shown, "/srv" in shown) == (False, True, True)


@pytest.mark.parametrize(
    "line",
    [
        f"x = '{WORD}'",
        f"x = {"'" * 3}\n{WORD}{"'" * 3}",
        f'x = """a"\n{WORD}"""',
        f'x = "never closed {WORD}',
        f'endpoint = ["https://a:b/{WORD}@mirror"]',
        f'server = "https://mirror/?sig={WORD}"',
        f'Environment="HTTP_PROXY=http://{WORD}@proxy"',
        f"# password = {WORD}",
        f'x = [\n["{WORD}"]\n]',
    ],
)
def test_every_way_of_writing_one_is_hidden(line):
    assert WORD not in redact.settings(f"{line}\n")


@pytest.mark.parametrize("piece", ["token", "token=[", 'token="""', "://", "://a:", '"', '\\"', " ", "[", "a "])
def test_a_file_of_the_largest_size_is_no_trouble(piece):
    """It would take minutes if the time grew with the square of the size."""
    assert redact.settings(piece * (256 * 1024 // len(piece)) + f'\nx = "{WORD}"').count(WORD) == 0


@given(SECRETS)
def test_a_proxys_password_is_in_no_unit_and_no_diff(secret):
    texts = units.texts("containerd", True, f"http://user:{secret}@proxy:3128", [])
    assert WORD not in texts[units.drop_in("containerd")]
    assert WORD in texts[units.environment_file("containerd")]
    assert WORD not in redact.settings(texts[units.environment_file("containerd")])


def test_a_proxy_without_a_login_stays_in_the_unit_so_that_no_restart_is_owed():
    texts = units.texts("docker", False, "http://proxy:3128", ["a"])
    assert list(texts.values()) == [
        None,
        '[Service]\nEnvironment="HTTP_PROXY=http://proxy:3128"\nEnvironment="HTTPS_PROXY=http://proxy:3128"\n'
        'Environment="NO_PROXY=a"\n',
    ]


def apply(steps):
    for step in steps:
        step.apply()


def converge(host, runtime, daemon, entries):
    apply(registries.plan(host, runtime, entries))
    if runtime == "containerd":
        texts = {path: host.read(path) for path in [CONFIG, *host.glob("/etc/containerd/certs.d/*/hosts.toml")]}
        wanted = containerd.Wanted(registry_mirrors={}, registries=entries, our_passwords=logins.recorded(host))
        edits = containerd.edit(CONFIG, texts, daemon, wanted)
        apply(files.replace(host, files.Edit(path, edits[path], files.digest(texts.get(path)))) for path in edits)


def holders(host, password):
    forms = [WORD, base64.b64encode(f"user:{password}".encode()).decode()]
    found = [path for path in host.root.rglob("*") if path.is_file()]
    return [path.name for path in found if any(form in path.read_text() for form in forms)]


THEIR_FILES = {
    CONFIG: 'version = 2\n[plugins."io.containerd.grpc.v1.cri".registry.configs."own".auth]\npassword = "theirs"\n',
    registries.LOGIN_FILES[0]: json.dumps({"auths": {"own": {"auth": base64.b64encode(b"a:theirs").decode()}}}),
}


@pytest.mark.parametrize("way_out", ["entry", "departure"])
@pytest.mark.parametrize(("runtime", "daemon"), [("containerd", "1.7.24"), ("containerd", "2.3.4"), ("docker", None)])
@pytest.mark.parametrize("password", [WORD, f'{WORD}\\"é\n', json.dumps({"key": f"{WORD}\n"}, indent=1)])
def test_our_login_goes_with_its_entry_or_its_node_and_the_users_own_stays(
    tmp_path, runtime, daemon, way_out, password
):
    host = FakeHost(tmp_path, THEIR_FILES)
    entry = {"name": "registry.example.com", "username": "user", "password": password}
    converge(host, runtime, daemon, [entry])
    converge(host, runtime, daemon, [entry, {**entry, "name": "second.example.com"}])
    assert holders(host, password)
    if way_out == "entry":
        converge(host, runtime, daemon, [])
    else:
        apply(credentials.plan_removal(host, CONFIG))
        assert credentials.plan_removal(host, CONFIG) == []
    assert holders(host, password) == []
    assert "theirs" in str(tomlkit.loads(host.peek(CONFIG)))
    assert list(json.loads(host.peek(registries.LOGIN_FILES[0]))["auths"]) == ["own"]


def test_a_proxys_login_leaves_a_host_also_in_the_form_that_format_1_wrote(tmp_path):
    old_unit = f'[Service]\nLimitMEMLOCK=infinity\nEnvironment="HTTP_PROXY=http://a:{WORD}@proxy"\n'
    host = FakeHost(tmp_path, {units.drop_in("docker"): old_unit, units.environment_file("containerd"): WORD})
    apply(credentials.plan_removal(host, CONFIG))
    assert (holders(host, WORD), host.peek(units.drop_in("docker"))) == ([], "[Service]\nLimitMEMLOCK=infinity")
    assert host.commands == ["systemctl daemon-reload"]
