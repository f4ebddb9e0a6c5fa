import base64
import json
import re
import urllib.error
import urllib.request

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import registries
from plugins.module_utils.errors import Refusal
from plugins.module_utils.host import Host
from plugins.plugin_utils.artifacts.listing import Image, Listing
from plugins.plugin_utils.artifacts.mirror import Mirror
from plugins.plugin_utils.artifacts.of_cluster import images_in
from plugins.plugin_utils.planning.settings import Settings

WORD = st.from_regex(r"[a-z][a-z0-9]{0,5}", fullmatch=True)
PEM = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("busybox", "docker.io/library/busybox:latest"),
        ("rancher/pause:3.1", "docker.io/rancher/pause:3.1"),
        ("localhost/a", "localhost/a:latest"),
        ("mirror:5000/a/b", "mirror:5000/a/b:latest"),
        ("nvcr.io/a:1@sha256:ab", "nvcr.io/a@sha256:ab"),
    ],
)
def test_an_image_is_named_as_a_runtime_would_pull_it(short, full):
    assert str(Image.parse(short)) == full


@given(WORD, st.sampled_from([".io", ":5000", ".io:443"]), st.lists(WORD, min_size=1, max_size=3), WORD)
def test_an_image_survives_its_text(host, ending, path, tag):
    image = Image(host + ending, "/".join(path), tag)
    assert Image.parse(str(image)) == image


def test_images_are_found_in_pods_variables_and_policies_but_not_in_what_is_off():
    container = {"image": "a.io/pod:1", "env": [{"name": "CNI_IMAGE", "value": "a.io/cni:1"}]}
    operand = {"repository": "a.io", "image": "operand", "version": "sha256:ab"}
    found = images_in([{"containers": [container]}, {"on": operand, "off": {**container, "enabled": False}}])
    assert list(found) == ["a.io/pod:1", "a.io/cni:1", "a.io/operand@sha256:ab"]


def test_skopeo_gets_tags_as_text_and_a_series_as_a_pattern():
    listing = Listing(images={Image.parse("k.io/pause:3.10"), Image.parse("k.io/etcd:3.6.*")})
    wanted = yaml.safe_load(listing.files()["skopeo.yml"])["k.io"]
    assert wanted["images"] == {"pause": ["3.10"]}
    tags = ["3.6.5-0", "3.60.1", "3.6.5-arm64"]
    assert [tag for tag in tags if re.search(wanted["images-by-tag-regex"]["etcd"], tag)] == ["3.6.5-0"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("puller:hunter2@r.io", "needs a registry's name"),
        ({"name": "https://r.io"}, "needs a registry's name"),
        ({"name": "r.io", "password": "hunter2"}, "half a login"),
        ({"name": "r.io", "username": "a", "password": 1234}, "Quote numbers"),
        ({"name": "r.io", "pasword": "hunter2"}, "may have only"),
        ({"name": "r.io", "ca": "/etc/ca.crt"}, "not a PEM certificate"),
    ],
)
def test_a_bad_registry_is_refused_without_its_password(entry, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        registries.checked([entry])
    assert "hunter2" not in str(refusal.value)


def test_a_certificate_saved_on_windows_is_the_same_certificate():
    saved = "\ufeff" + PEM.replace("\n", "\r\n")
    assert registries.checked([{"name": "r.io", "ca": saved}])["r.io"]["ca"] == PEM


@given(st.text())
def test_any_password_reaches_the_login_whole(password):
    logins = registries.logins([{"name": "r.io", "username": "a", "password": password}])
    assert base64.b64decode(logins["r.io"]["auth"]).decode() == f"a:{password}"


def test_dockers_other_logins_and_settings_stay(tmp_path):
    host = Host(root=str(tmp_path))
    host.write(registries.LOGIN_FILES[0], '{"auths": {"other.io": {"auth": "x"}}, "detachKeys": "ctrl-e"}')
    entries = [{"name": "r.io", "username": "a", "password": "b"}]
    for step in registries.plan(host, "docker", entries):
        step.apply()
    config = json.loads(host.peek(registries.LOGIN_FILES[0]))
    assert (set(config["auths"]), config["detachKeys"]) == ({"other.io", "r.io"}, "ctrl-e")
    assert host.path(registries.LOGIN_FILES[0]).stat().st_mode & 0o777 == 0o600
    assert registries.plan(host, "docker", entries) == []


@pytest.mark.parametrize(("scheme", "follows"), [("https", True), ("http", False)])
def test_a_login_goes_to_a_token_service_only_over_tls(monkeypatch, scheme, follows):
    asked = []

    def challenge(_opener, request, **_options):
        asked.append(request.host)
        headers = {"WWW-Authenticate": f'Bearer realm="{scheme}://tokens.invalid/"'}
        raise urllib.error.HTTPError(request.full_url, 401, "Unauthorized", headers, None)

    monkeypatch.setattr(urllib.request.OpenerDirector, "open", challenge)
    settings = Settings({"gpufleet_registries": [{"name": "r.invalid", "username": "a", "password": "b"}]})
    assert Mirror(settings).missing(Listing(images={Image.parse("r.invalid/a:1")}))
    assert asked == ["r.invalid", *["tokens.invalid"] * follows]
