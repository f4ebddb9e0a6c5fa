"""The Helm and Kubernetes modules against a real API server, with Helm 3 and 4."""

import json
import os

import pytest
import yaml

from tests.lab import driver as lab
from tests.lab import site
from tests.lab.build.charts import open_crd
from tests.lab.layout import KUBECONFIG, MIRROR, STATE, run, write

TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {values: {{ toJson .Values | quote }}, size: {{ required "size is needed" .Values.size | quote }}}
{{- if .Values.colour }}
---
{apiVersion: GROUP/v1, kind: Widget, metadata: {name: one}, spec: {colour: {{ .Values.colour }}}}
{{- end }}
{{- if .Values.stall }}
---
apiVersion: v1
kind: Pod
metadata: {name: stall, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
spec: {nodeSelector: {absent: label}, containers: [{name: main, image: absent}]}
{{- end }}
"""


def widget_crd(group, *fields):
    spec = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    status = {"type": "object", "properties": {"state": {"type": "string", "default": "notReady"}}, "default": {}}
    return open_crd(
        group, "v1", "Widget", "widgets", {"type": "object", "properties": {"spec": spec, "status": status}}
    )


class Release:
    def __init__(self, helm, namespace):
        self.helm, self.namespace, self.group = helm, namespace, f"{namespace}.example.com"
        self.folder = STATE / "mirror" / namespace
        for version, fields in {"1.0.0": ["shape"], "2.0.0": ["shape", "colour"]}.items():
            chart = self.folder / version / "sample"
            write(chart / "Chart.yaml", yaml.safe_dump({"apiVersion": "v2", "name": "sample", "version": version}))
            write(chart / "templates/all.yaml", TEMPLATE.replace("GROUP", self.group))
            write(chart / "crds/widgets.yaml", yaml.safe_dump(widget_crd(self.group, *fields)))
            run("helm", "package", chart, "--destination", self.folder, env=site.environment())
        run("helm", "repo", "index", self.folder, env=site.environment())

    def options(self, values, **more):
        where = {"kubeconfig": str(KUBECONFIG), "name": "sample", "namespace": self.namespace, "chart": "sample"}
        return {**where, "repository": f"{MIRROR}/{self.namespace}", "version": "1.0.0", "values": values, **more}

    def apply(self, values, *arguments, **more):
        return lab.task("helm_release", self.options(values, **more), *arguments, helm=self.helm)

    def values(self):
        return json.loads(lab.get("configmap", "settings", "--namespace", self.namespace)["data"]["values"])

    def statuses(self):
        return lab.kubectl("get", "secrets", "--namespace", self.namespace, "--output=jsonpath={..labels.status}")


@pytest.fixture(params=["main", "helm3"], ids=["helm4", "helm3"])
def release(request):
    release = Release(request.param, f"test-{os.urandom(3).hex()}")
    major = run("helm", "version", "--short", env=site.environment(request.param))[:2]
    assert major == {"main": "v4", "helm3": "v3"}[request.param]
    return release


def test_the_same_values_twice_are_unchanged_and_stay_text(release):
    values = {"size": 1000000, "text": "a,b=c\n\"'$(x) yes", "version": "1.30", "unset": None, "deep": {"unset": None}}
    assert release.apply(values).succeeded().changes == 1
    assert release.apply(values).succeeded().changes == 0
    assert (release.values()["text"], release.values()["version"]) == (values["text"], "1.30")


def test_an_inline_value_beside_a_values_file_is_applied_and_removed(release, tmp_path):
    (tmp_path / "values.yml").write_bytes(b"\xef\xbb\xbf# Saved on Windows\r\nsize: 1\r\n")
    files = {"values_files": [str(tmp_path / "values.yml")]}
    release.apply({}, **files).succeeded()
    assert release.apply({"extra": "yes"}, **files).succeeded().changes == 1
    assert release.values() == {"size": 1, "extra": "yes"}
    release.apply({}, **files).succeeded()
    assert release.values() == {"size": 1}


def test_a_deleted_object_is_restored(release):
    release.apply({"size": 1}).succeeded()
    lab.kubectl("delete", "configmap", "settings", "--namespace", release.namespace)
    assert release.apply({"size": 1}).succeeded().changes == 1
    assert release.values() == {"size": 1}


def test_check_mode_shows_a_diff_and_fails_on_values_that_cannot_render(release):
    release.apply({"size": 1}).succeeded()
    assert release.apply({"size": 2}, "--check", "--diff").succeeded().says(r"- size: 1 \+ size: 2")
    release.apply({}, "--check").failed_with("size is needed")
    assert release.values() == {"size": 1}


def test_newer_crds_are_upgraded_first_and_an_unset_version_stays(release):
    release.apply({"size": 1}).succeeded()
    assert release.apply({"size": 1}, version=None).succeeded().changes == 0
    release.apply({"size": 1, "colour": "red"}, version="2.0.0").succeeded()
    assert lab.get(f"widgets.{release.group}", "one")["spec"] == {"colour": "red"}


@pytest.mark.parametrize("stage", ["install", "upgrade"])
def test_a_release_that_a_killed_run_left_pending_is_recovered(release, stage):
    if stage == "upgrade":
        release.apply({"size": 1}).succeeded()
    playbook = lab.one_task("helm_release", release.options({"size": 2, "stall": True}))
    process = lab.start(playbook=playbook, helm=release.helm)
    lab.until(lambda: lab.get("pod", "stall", "--namespace", release.namespace))
    lab.kill(process)
    assert f"pending-{stage}" in release.statuses()
    release.apply({"size": 3}).succeeded()
    assert release.values() == {"size": 3}


def resource(definition, *arguments, **more):
    return lab.task("k8s_resource", {"kubeconfig": str(KUBECONFIG), "definitions": [definition], **more}, *arguments)


def widget(group, **spec):
    return {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "one"}, "spec": spec}


def test_a_resource_is_planned_before_its_crd_exists_and_then_held_to_it():
    group = "strict.example.com"
    planned = resource(widget(group, shape="round"), "--check", "--diff").succeeded()
    assert planned.says(r"\+ shape: '\*+'")
    resource(widget_crd(group, "shape", "colour")).succeeded()
    resource(widget(group, shape="round", colour="red")).succeeded()
    assert resource(widget(group, shape="round", colour="red")).succeeded().changes == 0
    resource(widget(group, shpae="flat")).failed_with("Widget one was refused.*shpae")
    assert resource(widget(group, shape="round")).succeeded().changes == 1
    assert lab.get(f"widgets.{group}", "one")["spec"] == {"shape": "round"}


def test_a_wait_on_not_ready_waits_and_names_the_pod_and_its_reason():
    group, namespace = "waiting.example.com", "waiting"
    resource(widget_crd(group, "shape")).succeeded()
    lab.kubectl("create", "namespace", namespace)
    lab.kubectl("create", "deployment", "operand", "--image=nvcr.io/absent:1", "--namespace", namespace)
    waiting = {"wait_for": "status.state == 'ready'", "pod_namespace": namespace}
    resource(widget(group), timeout=15, **waiting).failed_with(
        "did not reach .* within 15 s.*notReady", r"pod waiting/operand-\S+ on \S+: (ErrImagePull|ImagePullBackOff)"
    )
    ready = '{"status": {"state": "ready"}}'
    lab.kubectl("patch", f"widgets.{group}", "one", "--subresource=status", "--type=merge", "--patch", ready)
    resource(widget(group), timeout=15, **waiting).succeeded()
    lab.kubectl("delete", "namespace", namespace, "--wait=false")
