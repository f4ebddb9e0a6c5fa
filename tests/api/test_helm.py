"""What `helm_release`, `k8s_resource` and the add-ons decide, with the real Helm."""

import gzip
import json
from base64 import b64decode, b64encode

import pytest
import yaml

from tests.lab.build.charts import open_crd
from tests.lab.layout import write

from .stage import playbooks as play
from .stage.run import Run

TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {values: {{ toJson .Values | quote }}, size: {{ required "size is needed" .Values.size | quote }}}
"""
FOLDER = "/api/v1/namespaces/sample"
WIDGET = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "one"}, "spec": {"size": 1}}


def task(site, action, *, check=False, **options):
    with Run(site, check=check) as run:
        return run.task(action, may_fail=True, kubeconfig=str(site.control_plane.kubeconfig), **options)


@pytest.fixture
def release(bare):
    chart = bare.folder / "chart"
    write(chart / "Chart.yaml", "{apiVersion: v2, name: sample, version: 1.0.0}")
    write(chart / "templates/all.yaml", TEMPLATE)

    def apply(values, **options):
        return task(
            bare,
            "helm_release",
            **{"name": "sample", "namespace": "sample", "chart": str(chart), **options},
            values=values,
        )

    return apply


def values(site):
    return json.loads(site.client.get(f"{FOLDER}/configmaps/settings")["data"]["values"])


def test_a_release_changes_for_its_values_its_chart_and_a_missing_object_and_for_nothing_else(bare, release):
    assert release({"size": 1}, check=True)["changed"]
    assert not bare.client.get(FOLDER)
    (bare.folder / "values.yml").write_bytes(b"\xef\xbb\xbfsize: 1\r\nextra: 'yes'\r\n")
    assert release({"size": 2}, values_files=[str(bare.folder / "values.yml")])["changed"]
    assert values(bare) == {"size": 2, "extra": "yes"}
    assert "its values differ" in release({"size": 2})["steps"][0]
    assert (release({"size": 2})["changed"], values(bare)) == (False, {"size": 2})
    bare.client.delete(f"{FOLDER}/configmaps/settings")
    assert "ConfigMap settings is missing" in release({"size": 2})["steps"][0]
    write(bare.folder / "chart/templates/all.yaml", TEMPLATE.replace("data: {", "data: {new: one, "))
    assert "the chart has changed" in release({"size": 2})["steps"][0]


def test_a_change_that_stops_jobs_is_left_pending_unless_it_may_disturb(bare, release):
    release({"size": 1}, disturbing=["size"])
    held = release({"size": 2}, disturbing=["size"])
    assert (held["changed"], held["disturbs"], values(bare)) == (False, "restart", {"size": 1})
    assert "a change of size can stop jobs" in held["pending"][0]
    assert release({"size": 2}, disturbing=["size"], disturb=True)["changed"]


def test_a_release_that_a_killed_run_left_pending_is_recovered(bare, release):
    release({"size": 1})
    path = f"{FOLDER}/secrets/sh.helm.release.v1.sample.v1"
    record = gzip.decompress(b64decode(b64decode(bare.client.get(path)["data"]["release"])))
    packed = b64encode(gzip.compress(record.replace(b'"deployed"', b'"pending-install"'))).decode()
    bare.client.patch(path, metadata={"labels": {"status": "pending-install"}}, stringData={"release": packed})
    assert "it is pending-install" in release({"size": 1})["steps"][0]
    assert not release({"size": 1})["changed"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "size is needed"),
        ({"name": "Bad Name"}, "is not a release name"),
        ({"values_files": ["absent.yml"]}, "is not on the controller"),
        ({"values_files": [__file__]}, "is not valid YAML"),
        ({"chart": "flannel", "repository": "http://127.0.0.1:1"}, "Give its version"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_installed(bare, release, options, said):
    assert said in release({}, **options)["msg"]
    assert not bare.client.get(FOLDER)


def test_a_version_that_does_not_come_up_is_rolled_back_and_one_that_does_not_exist_is_refused(site):
    play.upgrade(site, gpu_operator_version="26.7.5").failed_with("the chart gpu-operator 26.7.5 is not in")
    site.kubelets.missing_images.add("nvcr.io/nvidia/gpu-operator:v26.7.9")
    run = play.upgrade(site, gpu_operator_version="26.7.9", gpufleet_helm_timeout=1)
    run.failed_with("did not come up within 1 s", "ImagePullBackOff", "rolled back to v26.7.0")


def test_a_misspelt_value_is_reported_and_a_login_comes_and_goes_with_its_entry(bare):
    secret = "/api/v1/namespaces/kube-system/secrets/gpufleet-registries"
    login = {"name": "registry.example.com", "username": "a", "password": "b"}
    options = {"name": "device_plugin", "repository": bare.variables["device_plugin_repository"]}
    result = task(bare, "cluster_addon", registries=[login], values={"resorces": {"a": 1}}, **options)
    assert "no value resorces, so Helm ignores it. Did you mean resources?" in result["ignored"][0]
    assert bare.client.get(secret)
    task(bare, "cluster_addon", **options)
    assert not bare.client.get(secret)


def test_resources_are_applied_once_and_waited_for(bare):
    crd = open_crd("example.com", "v1", "Widget", "widgets")
    assert task(bare, "k8s_resource", definitions=[crd, WIDGET], check=True)["changed"]
    assert task(bare, "k8s_resource", definitions=[crd, WIDGET], wait_for="metadata.uid")["changed"]
    assert not task(bare, "k8s_resource", definitions=[crd, WIDGET])["changed"]
    late = task(bare, "k8s_resource", definitions=[WIDGET], wait_for="status.ready", timeout=0)
    assert "Widget one did not reach `status.ready`" in late["msg"]
    assert "is not a JMESPath" in task(bare, "k8s_resource", definitions=[WIDGET], wait_for="[")["msg"]
    assert "needs apiVersion" in task(bare, "k8s_resource", definitions=[{"kind": "Widget"}])["msg"]


def test_one_refused_resource_keeps_all_from_being_applied(bare):
    good = yaml.safe_load("{apiVersion: v1, kind: ConfigMap, metadata: {name: good}}")
    bad = {**good, "metadata": {"name": "bad"}, "misspelt": {}}
    assert "ConfigMap bad was refused" in task(bare, "k8s_resource", definitions=[good, bad])["msg"]
    assert not bare.client.get("/api/v1/namespaces/default/configmaps/good")
