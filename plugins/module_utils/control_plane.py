"""Changes to a control plane that is running."""

from __future__ import annotations

import json
from typing import Any

from . import certificates, files, kubeadm_config, occupancy, static_pods
from .errors import Refusal
from .host import Host
from .kubeadm_config import COMPONENTS, ClusterSettings, Registration, Tuning
from .module import build
from .steps import Disturbs, Plan, Step

TUNING = "/var/lib/gpufleet/tuning.json"
# The files as they were before a change that has not finished.
ROLLBACK = "/var/lib/gpufleet/unfinished/control-plane"


def applied(host: Host) -> Tuning:
    return build(Tuning, json.loads(host.peek(TUNING) or "{}"))


def diff(before: Tuning, after: Tuning) -> dict[str, str] | None:
    return files.diff(TUNING, before.encoded(), after.encoded()) if before != after else None


def plan(host: Host, node: Registration, cluster: ClusterSettings, tuning: Tuning) -> Plan:
    if not host.exists(occupancy.CLUSTER_STAMP):
        return Plan()
    return Plan(_retune(host, node, cluster, tuning) + certificates.plan(host, node.node_address))


def _retune(host: Host, node: Registration, cluster: ClusterSettings, tuning: Tuning) -> list[Step]:
    before = applied(host)
    if before.encoded() == tuning.encoded() and not host.exists(ROLLBACK):
        return []
    everything = host.exists(ROLLBACK) or before.image_repository != tuning.image_repository
    parts = [name for name in COMPONENTS if everything or before.flags(name) != tuning.flags(name)]
    parts = [name for name in parts if host.exists(static_pods.manifest(COMPONENTS[name][0]))]
    for name in parts:
        static_pods.check_flags(host, COMPONENTS[name][0], tuning.flags(name))
    programs = [COMPONENTS[name][0] for name in parts]
    # The API server rereads its certificate by itself.
    summary = f"restart {', '.join(programs)} with new settings" if parts else "reissue the API server's certificate"

    def apply() -> None:
        documents = kubeadm_config.init_documents(host, node, cluster, tuning, static_pods.version(host))
        config = kubeadm_config.write(host, "tuning", documents)
        host.run("kubeadm", "config", "validate", "--config", config)
        if before.image_repository != tuning.image_repository:
            host.run_job("kubeadm-images", [["kubeadm", "config", "images", "pull", "--config", config]], {})
        _rewrite(host, node, config, programs)
        phases = [["upload-config", "kubeadm"]]
        if everything or before.feature_gates != tuning.feature_gates:
            phases.append(["addon", "kube-proxy"])
        if everything:
            phases.append(["addon", "coredns"])
        host.run_job("kubeadm-upload", [_phase(config, *phase) for phase in phases], {})
        host.write(TUNING, tuning.encoded(), 0o600)
        host.run("rm", "--recursive", ROLLBACK)

    return [Step(summary, apply, Disturbs.RESTART if parts else Disturbs.NONE, diff(before, tuning))]


def _phase(config: str, *words: str) -> list[str]:
    return ["kubeadm", "init", "phase", *words, "--config", config]


def _rewrite(host: Host, node: Registration, config: str, programs: list[str]) -> None:
    pair = [str(static_pods.flag(host, "kube-apiserver", f"tls-{name}-file")) for name in ("cert", "private-key")]
    texts = {program: host.read(static_pods.manifest(program)) for program in programs}
    running = {program: static_pods.process(host, program) for program in programs}
    commands = []
    if not host.exists(ROLLBACK):
        kept = [*pair, *map(static_pods.manifest, programs)]
        commands += [["mkdir", "--parents", "--mode=700", f"{ROLLBACK}.new"]]
        commands += [["cp", "--archive", "--parents", *kept, f"{ROLLBACK}.new"], ["mv", f"{ROLLBACK}.new", ROLLBACK]]
    commands += [["rm", "--force", *pair], _phase(config, "certs", "apiserver")]
    for program in programs:
        words = ["etcd", "local"] if program == "etcd" else ["control-plane", program[len("kube-") :]]
        commands.append(_phase(config, *words))
    try:
        host.run_job("kubeadm-tuning", commands, {})
        changed = [program for program in programs if host.read(static_pods.manifest(program)) != texts[program]]
        static_pods.await_restart(host, node.node_address, {program: running[program] for program in changed})
    except Refusal as failure:
        for path in filter(lambda path: host.path(path).is_file(), host.glob(f"{ROLLBACK}/**/*")):
            host.write(path[len(ROLLBACK) :], host.path(path).read_bytes(), 0o600)
        host.run("rm", "--recursive", "--force", ROLLBACK)
        raise Refusal(f"{failure}\nThe old manifests and certificate were restored.") from None


def sponsor(host: Host, config: str, address: str) -> dict[str, Any]:
    """Puts the CAs into the cluster, encrypted, for other control planes. `config` is its ClusterConfiguration."""
    api = kubeadm_config.api_of(static_pods.version(host))
    init = {"apiVersion": api, "kind": "InitConfiguration", "localAPIEndpoint": {"advertiseAddress": address}}
    path = kubeadm_config.write(host, "sponsor", [init, json.loads(config)])
    status, output, errors = host.execute(_phase(path, "upload-certs", "--upload-certs"))
    if status:
        raise Refusal(f"`kubeadm init phase upload-certs` failed:\n{errors}")
    return {"key": output.split()[-1], "stamp": host.peek(occupancy.CLUSTER_STAMP), "tuning": applied(host).encoded()}
