"""Opens ports in a firewall that is active. One that is not is left alone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from . import network, services
from .host import Host
from .steps import Step


def open_up(host: Host, ports: Sequence[str], networks: Sequence[str]) -> list[Step]:
    """`ports` are like 6443/tcp. Traffic from `networks` is let in and forwarded."""
    commands = []
    if host.has_program("firewall-cmd") and services.is_active(host, "firewalld"):
        commands += _firewalld(host, ports, networks)
    if "ENABLED=yes" in host.peek("/etc/ufw/ufw.conf").split():
        commands += _ufw(host, ports, networks)
    return [Step(" ".join(command), partial(host.run, *command)) for command in commands]


def _firewalld(host: Host, ports: Sequence[str], networks: Sequence[str]) -> list[list[str]]:
    """Both the running and the saved rules are changed, since a reload would drop those of running pods."""
    zone = host.ask("firewall-cmd", f"--get-zone-of-interface={network.default_interface(host)}")
    commands = []
    for where, kind, wanted in (
        ([f"--zone={zone}"] if zone else [], "port", ports),
        (["--zone=trusted"], "source", networks),
    ):
        for scope in ([], ["--permanent"]):
            present = host.ask("firewall-cmd", *scope, *where, f"--list-{kind}s").split()
            missing = [f"--add-{kind}={item}" for item in wanted if item not in present]
            if missing:
                commands.append(["firewall-cmd", *scope, *where, *missing])
    return commands


def _ufw(host: Host, ports: Sequence[str], networks: Sequence[str]) -> list[list[str]]:
    rules = [f"ufw allow {port}" for port in ports]
    rules += [
        f"ufw {rule} {cidr}" for cidr in networks for rule in ("allow from", "route allow from", "route allow to")
    ]
    present = host.ask("ufw", "show", "added").splitlines()
    return [rule.split() for rule in rules if rule not in present]
