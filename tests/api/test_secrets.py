"""No secret in what a run prints or reports, whatever its name and its characters."""

import base64
import json
import random

import pytest

from .stage import playbooks as play
from .stage.run import Run

ODD = [*"\\\"'`$#@:/%{}[], \n\té", "\\n", "://"]


class Secrets:
    """Each has a word that no escaping changes, among odd characters."""

    def __init__(self, seed):
        self.chance, self.words = random.Random(seed), []

    def __call__(self, odd=ODD):
        self.words.append(f"zq{self.chance.randrange(16**8):08x}")
        parts = ["x", *self.chance.choices(odd, k=3), self.words[-1], *self.chance.choices(odd, k=3)]
        return "".join(parts)

    def name(self):
        return self.chance.choice(["NGC_KEY", "DB_PASS", "LICENSE", "key", "x", "webhook"])

    def found_in(self, text):
        packed = [
            base64.b64encode(f"{'.' * shift}{word}".encode()).decode()[4:-4]
            for word in self.words
            for shift in range(3)
        ]
        return [word for word in [*self.words, *packed] if word in text]


def variables(secret):
    def environment():
        return {"env": [{"name": secret.name(), "value": secret()}]}

    config = {"cniVersion": "0.3.1", "type": "macvlan", secret.name(): secret()}
    return {
        "gpufleet_registries": [{"name": "registry.example.com", "username": "a", "password": secret()}],
        "gpufleet_proxy": f"http://user:{secret(list('/@:%$'))}@proxy.example.com:3128",
        "gpu_operator_values": {"dcgmExporter": {**environment(), "args": [f"--{secret.name()}={secret()}"]}},
        "network_operator_values": {secret.name(): {secret.name(): secret()}},
        "flannel_values": {secret.name(): [secret()]},
        "network_operator_policy": {"rdmaSharedDevicePlugin": {"repository": f"http://a:{secret(['/'])}@example.com"}},
        "gpufleet_networks": {"own": {"type": "raw", "config": config}},
        "gpu_operator_package_sources": {"a.list": secret()},
        "containerd_settings": {secret.name(): secret()},
        "kubeadm_extra_args": {"api_server": {"oidc-client-id": secret()}},
        "kubeadm_kubelet_settings": {secret.name(): secret()},
    }


@pytest.mark.parametrize("seed", range(2))
def test_none_is_in_a_plan_or_a_report(site, seed):
    secret = Secrets(seed)
    site.variables.update(variables(secret))
    shown = play.upgrade(site, check=True).everything + play.doctor(site).everything
    assert all(title in shown for title in ("release gpu-operator", "NicClusterPolicy", "RDMA of gpu-1"))
    reports = [path.read_text() for path in site.kubeconfig.parent.glob("hosts.doctor.*")]
    assert secret.found_in(" ".join([shown, *reports])) == []


def test_a_changed_secret_shows_as_changed_and_the_old_one_stays_hidden(site):
    secret = Secrets(0)
    runs = [
        play.site(
            site,
            limit="cp-1",
            check=check,
            gpu_operator_values={"dcgmExporter": {"env": [{"name": "A", "value": secret()}]}},
        )
        for check in (False, True)
    ]
    assert "(changed)" in runs[1].succeeded().everything
    assert secret.found_in(runs[0].succeeded().everything + runs[1].everything) == []


def test_a_refusal_by_the_api_or_by_helm_quotes_none(bare):
    secret = Secrets(1)
    chart = bare.folder / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: sample, version: 1.0.0}")
    (chart / "templates/all.yaml").write_text('{{ fail (printf "%q is no %s" .Values.one .Values.two) }}')
    labelled = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": {"x": secret()}}}
    with Run(bare) as run:
        options = {"kubeconfig": str(bare.control_plane.kubeconfig), "may_fail": True}
        values = {"one": secret(), "two": secret()}
        run.task("helm_release", name="a", namespace="a", chart=str(chart), values=values, **options)
        run.task("k8s_resource", definitions=[labelled], **options)
    assert [" is no " in run.results[0]["msg"], "Invalid value" in run.results[1]["msg"]] == [True, True]
    assert secret.found_in(json.dumps(run.results)) == []
