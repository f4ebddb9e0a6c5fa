"""Connects a plan to an AnsibleModule."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, TypeVar

from ansible.module_utils.basic import AnsibleModule

from . import catalog, redact
from .errors import Refusal
from .host import Host
from .steps import Plan, converge

Options = TypeVar("Options")

LAYER_OPTIONS: dict[str, dict[str, Any]] = {
    "version": {"type": "raw"},
    "peer_versions": {"type": "list", "elements": "str", "default": []},
    "repository": {"type": "str", "required": True},
    "packages": {"type": "list", "elements": "str", "default": []},
    "key_url": {"type": "str", "no_log": False},
    "proxy": {"type": "str", "no_log": True},
    "no_proxy": {"type": "list", "elements": "str", "default": []},
    "vault_repository": {"type": "str", "default": catalog.CENTOS_VAULT},
    "disturb": {"type": "bool", "default": False},
}
REGISTRY_OPTIONS: dict[str, dict[str, Any]] = {
    "registries": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "name": {"type": "str", "required": True},
            "ca": {"type": "str"},
            "username": {"type": "str"},
            "password": {"type": "str", "no_log": True},
        },
    }
}
ALL_LAYERS_OPTIONS: dict[str, dict[str, Any]] = {
    "layers": {"type": "dict", "required": True},
    "configs": {"type": "dict", "default": {}},
    **{name: LAYER_OPTIONS[name] for name in ("proxy", "no_proxy", "vault_repository")},
    "epel_repository": {"type": "str", "default": catalog.EPEL},
}
NODE_OPTIONS: dict[str, dict[str, Any]] = {
    "firewall_ports": {"type": "list", "elements": "str", "default": []},
    "firewall_networks": {"type": "list", "elements": "str", "default": []},
    "disturb": LAYER_OPTIONS["disturb"],
}
REGISTRATION_OPTIONS: dict[str, dict[str, Any]] = {
    "node_name": {"type": "str", "required": True},
    "node_address": {"type": "str", "required": True},
    "taints": {"type": "list", "elements": "dict", "default": []},
    "ignore_preflight_errors": {"type": "list", "elements": "str", "default": []},
}


class DiscreetModule(AnsibleModule):
    """For options that may hold a secret. Ansible would copy them to the host's journal and into the result, and its
    `no_log` misses a value that has to be escaped there."""

    def _log_invocation(self) -> None:
        self.log("Invoked")

    def exit_json(self, **result: Any) -> None:
        super().exit_json(**{**result, "invocation": {}})

    def fail_json(self, msg: str, **result: Any) -> None:
        super().fail_json(msg, **{**result, "invocation": {}})


def build(kind: type[Options], values: Mapping[str, Any]) -> Options:
    return kind(**{field.name: values[field.name] for field in fields(kind) if field.name in values})  # type: ignore[arg-type]


@contextmanager
def running(module: AnsibleModule, root: str = "/") -> Iterator[Host]:
    os.umask(0o022)
    if module.params.get("proxy"):
        proxy = module.params["proxy"]
        direct = ",".join(module.params["no_proxy"])
        os.environ.update(http_proxy=proxy, https_proxy=proxy, no_proxy=direct)
    host = Host(root)
    try:
        host.await_jobs()
        yield host
    except Refusal as refusal:
        module.fail_json(msg=redact.urls(str(refusal)))
    except OSError as error:
        module.fail_json(msg=f"{error}." + (" Run with become: true." if isinstance(error, PermissionError) else ""))


def run_plan(module: AnsibleModule, make_plan: Callable[[Host], Plan]) -> None:
    with running(module) as host:
        disturb = bool(module.params.get("disturb"))
        plan = make_plan(host)
        for caution in plan.cautions:
            module.warn(caution)
        result = converge(host, plan, disturb=disturb, check_mode=module.check_mode)
        if result["pending"]:
            module.warn(f"Left pending, because {result['held_back_because']}: {'; '.join(result['pending'])}")
        module.exit_json(**result)
