"""RKE2's agent: its program, its settings, and its join. It brings and configures a containerd of its own."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import files, occupancy, rke2_release, services, units
from ..errors import Refusal, tail
from ..host import Host, wait_until
from ..registries import Registry, authority_path, checked
from ..registries import plan as plan_registries
from ..steps import Disturbs, Plan, Step
from .node import NodeLayer, turn_swap_off

UNIT = "rke2-agent"
FOLDER = "/etc/rancher/rke2"
SETTINGS, JOIN_SETTINGS = (f"{FOLDER}/config.yaml.d/{name}.yaml" for name in ("50-gpufleet", "51-gpufleet-join"))
REGISTRIES = f"{FOLDER}/gpufleet-registries.yaml"
START_SECONDS = 900


def _yaml(content: Mapping[str, Any]) -> str:
    return "".join(f"{json.dumps(key)}: {json.dumps(value)}\n" for key, value in content.items())


def _registry(name: str, registry: Registry) -> dict[str, Any]:
    login = {key: registry[key] for key in ("username", "password") if key in registry}
    sections = {"auth": login, "tls": {"ca_file": authority_path("rancher", name)} if "ca" in registry else {}}
    return {key: value for key, value in sections.items() if value}


def _restart(host: Host) -> files.FollowUp:
    def run() -> None:
        host.run("systemctl", "daemon-reload")
        host.run("systemctl", "try-restart", UNIT)

    return files.FollowUp(f"restart-{UNIT}", f"restart {UNIT} if it runs", run, Disturbs.RESTART)


@dataclass(frozen=True)
class Rke2Host(NodeLayer):
    role = "rke2"

    release: str = ""
    downloads: str = ""
    artifacts: str | None = None
    nvidia_default_runtime: bool = False
    registry_mirrors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    unlimited_locked_memory: bool = False
    registries: Sequence[Registry] = ()
    proxy: str | None = None
    no_proxy: Sequence[str] = ()

    def plan(self, host: Host) -> Plan:
        for template in host.glob("/var/lib/rancher/rke2/agent/etc/containerd/*.tmpl"):
            if not occupancy.cluster_membership(host) and "{{" not in host.peek(template):
                raise Refusal(
                    f"{template} replaces all of RKE2's containerd config. Remove it; RKE2 finds the runtime."
                )
        steps = self.prepare(host) + turn_swap_off(host)
        # A node's RKE2 is upgraded with its cluster, not by us.
        if not occupancy.cluster_membership(host) and rke2_release.installed_version(host) != self.release:
            release = rke2_release.Release(self.release, self.downloads, bool(self.artifacts))
            if not self.artifacts:
                release.checksums(host)
            steps.append(Step(f"install RKE2 {self.release}", lambda: release.install(host), Disturbs.RESTART))
        return Plan(steps + self._configure(host))

    def _configure(self, host: Host) -> list[Step]:
        restart = _restart(host)
        mirrors = {name: {"endpoint": urls} for name, urls in self.registry_mirrors.items()}
        private = {name: _registry(name, one) for name, one in checked(self.registries).items()}
        sections = {key: value for key, value in {"mirrors": mirrors, "configs": private}.items() if value}
        sections = {} if host.exists(f"{FOLDER}/registries.yaml") else sections
        settings = {"private-registry": REGISTRIES} if sections else {}
        settings.update({"default-runtime": "nvidia"} if self.nvidia_default_runtime else {})
        texts = {
            REGISTRIES: _yaml(sections),
            SETTINGS: _yaml({**settings, **self.settings}),
            # The agent and its kubelet must reach the servers directly.
            **units.texts(UNIT, self.unlimited_locked_memory, self.proxy, self.no_proxy, "CONTAINERD_"),
        }
        writes = [
            step for path, text in texts.items() for step in files.own_file(host, path, text or None, restart, 0o600)
        ]
        return plan_registries(host, "rancher", self.registries) + writes + files.follow_up(host, restart, writes)


def plan_join(host: Host, authority: str, settings: Mapping[str, Any]) -> Plan:
    """The token in `settings` is deleted once the agent has its certificate. From then on it only pins the CA."""
    occupancy.require_no_other_cluster(host, authority)
    if occupancy.cluster_membership(host) and services.is_active(host, UNIT):
        return Plan()

    def join() -> None:
        host.write(JOIN_SETTINGS, files.HEADER + _yaml(settings), 0o600)
        position = services.journal_position(host)
        host.run("systemctl", "enable", "--no-reload", UNIT)
        # The unit has no time limit of its own.
        host.run("systemctl", "restart", "--no-block", UNIT)

        def log() -> str:
            return services.journal(host, UNIT, position)

        def is_up() -> bool:
            return services.is_active(host, UNIT) and bool(occupancy.cluster_membership(host))

        wait_until(lambda: is_up() or "level=fatal" in log(), START_SECONDS, 0.5)
        if not is_up():
            raise Refusal(f"{UNIT} did not start:\n{tail(log(), 4)}")

    return Plan([Step(f"join {settings['server']} as {settings['node-name']}", join)])
