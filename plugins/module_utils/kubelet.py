"""A host's own kubelet settings, in drop-ins over the cluster's shared config."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Mapping
from typing import Any

from . import files, network, occupancy, services
from .errors import Refusal, tail
from .host import Host
from .kubeadm_config import flag_text
from .steps import Disturbs, Step

SHARED = "/var/lib/kubelet/config.yaml"
FOLDER = "/etc/kubernetes/gpufleet-kubelet.d"
SETTINGS, UNIT = f"{FOLDER}/50-gpufleet.conf", "/etc/systemd/system/kubelet.service.d/20-gpufleet.conf"
ORDER = "/etc/systemd/system/kubelet.service.d/20-gpufleet-order.conf"
KIND = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
# A kubelet refuses to start on the state of another policy.
POLICY_STATES = ("cpu_manager_state", "memory_manager_state")
NOWHERE = "/dev/null/nowhere"


def start_after_containerd(host: Host) -> list[Step]:
    """A kubelet that wins the race at boot exits, and is tried again only after 10 s. It counts from the next boot."""
    return files.own_file(host, ORDER, "[Unit]\nAfter=containerd.service\n")


def plan(host: Host, settings: Mapping[str, Any], gates: Mapping[str, bool], flags: Mapping[str, Any]) -> list[Step]:
    wanted = {**settings, "featureGates": {**gates, **settings.get("featureGates", {})}} if gates else settings
    words = [f"--{name}={flag_text(value)}" for name, value in sorted(flags.items())]
    line = " ".join([f"--config={SHARED}", *([f"--config-dir={FOLDER}"] if wanted else []), *words]).replace("%", "%%")
    bodies = {
        SETTINGS: json.dumps({**KIND, **wanted}, indent=2, sort_keys=True) + "\n" if wanted else None,
        UNIT: f'[Service]\nEnvironment="KUBELET_CONFIG_ARGS={line}"\n' if wanted or words else None,
    }
    before = {path: host.read(path) for path in bodies}
    then = _restart_or_restore(host, before) if occupancy.cluster_membership(host) else None
    steps = [step for path, body in bodies.items() for step in files.own_file(host, path, body, then)]
    if steps and (wanted or words):
        if host.has_program("kubelet"):
            validate(host, wanted, words)
        else:
            steps.insert(0, Step("check the kubelet's settings", lambda: validate(host, wanted, words)))
    return steps + (files.follow_up(host, then, steps) if then else [])


def validate(host: Host, settings: Mapping[str, Any], words: list[str]) -> None:
    """The real kubelet checks them, and then fails to make its certificate folder, before it has touched anything."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Host(folder)
        scratch.write("all/1.conf", host.read(SHARED) or json.dumps(KIND))
        scratch.write("all/2.conf", json.dumps({**KIND, **settings}))
        trap = [f"--cert-dir={NOWHERE}", f"--kubeconfig={NOWHERE}", "--rotate-server-certificates=false"]
        # It looks for unknown keys only in the main file.
        command = ["kubelet", f"--config={folder}/all/2.conf", f"--config-dir={folder}/all", *words, *trap]
        errors = host.execute([*command, "--tls-cert-file=", "--tls-private-key-file="], timeout=30)[2]
    unknown = re.findall(r'unknown field \\?"[^\\"]+\\?"', errors)
    if unknown or "mkdir /dev/null" not in errors:
        cause = [*unknown, *re.findall(r'(?:^panic: |err=")(.*)', errors, re.MULTILINE), tail(errors, 1)][0]
        cause = cause.replace("\\", "").partition(", path: ")[0]
        raise Refusal(
            f"the kubelet refuses its settings ({cause}). "
            "Check kubeadm_kubelet_settings, kubeadm_kubelet_args and kubeadm_feature_gates."
        )


def _policies(text: str | None) -> list[str]:
    return re.findall(r'"(?:cpuManagerPolicy|memoryManagerPolicy|reserved\w+)": .*', text or "")


def restart(host: Host) -> files.FollowUp:
    def is_up() -> bool:
        return not network.why_unreachable("127.0.0.1", 10248)

    return services.restart(host, "kubelet", is_up, is_up, "command failed")


def _restart_or_restore(host: Host, before: Mapping[str, str | None]) -> files.FollowUp:
    plain = restart(host)

    def restart_after(old: str | None) -> None:
        if _policies(old) != _policies(host.read(SETTINGS)):
            host.run("systemctl", "stop", "kubelet")
            for name in POLICY_STATES:
                host.remove(f"/var/lib/kubelet/{name}")
        plain.run()

    def run() -> None:
        try:
            restart_after(before[SETTINGS])
        except Refusal as failure:
            failed = host.read(SETTINGS)
            for path, text in before.items():
                host.write(path, text) if text else host.remove(path)
            restart_after(failed)
            host.remove(plain.note)
            raise Refusal(f"{failure}\nIts old settings were restored.") from None

    return files.FollowUp(plain.name, plain.summary, run, Disturbs.RESTART)
