"""Finds the API of the cluster that the inventory means. Its control planes say which one that is."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils.errors import Refusal
from ...module_utils.host import Host, wait_until
from .. import report
from ..cluster import identity, kubeconfig, nodes
from ..cluster.api import PATIENCE, STARTING, Api, ApiError
from . import selection
from .inventory import Member
from .settings import Settings


@dataclass(frozen=True)
class Access:
    api: Api
    # Whether a control plane of the inventory has shown that this is its cluster.
    is_confirmed: bool


def credentials(control_planes: Sequence[Member]) -> dict[str, str]:
    """By host, this run's copy of the kubeconfig of each one that answered."""
    paths = {member.name: kubeconfig.fetched_path(member.name) for member in control_planes}
    return {host: path for host, path in paths.items() if os.path.exists(path)}


def connect(
    saved: Sequence[str], control_planes: Sequence[Member], settings: Settings, *, patient: bool = True
) -> Access | None:
    """`saved` are the kubeconfigs to try before the control planes' own. None if there is none at all."""
    fetched = credentials(control_planes)
    apis = [Api(path, patience=0) for path in dict.fromkeys([*saved, *fetched.values()])]
    if not apis:
        return None
    # Where a control plane's host is up, its API server may be starting.
    api = _first_that_answers(apis, PATIENCE if patient and fetched else 0, patient=patient)
    api.patience = PATIENCE if patient else 0
    _require_one_cluster(api, fetched)
    if not fetched:
        _require_resemblance(api, control_planes, settings)
    return Access(api, is_confirmed=bool(fetched))


def _first_that_answers(apis: Sequence[Api], seconds: float, *, patient: bool) -> Api:
    failures: dict[str, ApiError] = {}

    def answers(api: Api) -> bool:
        try:
            api.get(identity.SYSTEM)
        except ApiError as error:
            failures[api.kubeconfig] = error
            return False
        failures.pop(api.kubeconfig, None)
        return True

    def is_settled() -> bool:
        return any(map(answers, apis)) or not any(failures[api.kubeconfig].status in STARTING for api in apis)

    if not wait_until(is_settled, seconds, 0.5) and patient and not seconds:
        # A server that refuses or fails is there, unlike one that does not answer, and so is worth a wait.
        starting = [api for api in apis if failures[api.kubeconfig].status and not api.is_ready()]
        wait_until(lambda: not starting or any(map(answers, starting)), PATIENCE, 0.5)
    working = next((api for api in apis if api.kubeconfig not in failures), None)
    if not working:
        raise failures[apis[0].kubeconfig]
    return working


def _certificates(text: str) -> set[str]:
    return {"".join(body.split()) for body in re.findall(r"BEGIN CERTIFICATE-+([^-]+)", text)}


def _require_one_cluster(api: Api, fetched: dict[str, str]) -> None:
    authorities = {host: _certificates(kubeconfig.authority(Host().peek(path), path)) for host, path in fetched.items()}
    trusted = _certificates(Host().peek(api.settings.ssl_ca_cert)) if api.settings.ssl_ca_cert else set()
    if all(theirs == trusted for theirs in authorities.values()):
        return
    # A kubeconfig may lead through a proxy with a certificate of its own, so the cluster is asked.
    actual = _certificates(identity.read(api, api.items("/api/v1/nodes")).authority)
    strangers = [host for host, theirs in authorities.items() if not theirs & actual]
    if strangers:
        source = next((host for host, path in fetched.items() if path == api.kubeconfig), api.kubeconfig)
        raise Refusal(
            f"{report.listing(strangers)}: it runs another cluster than that of {source}. Nothing was changed. "
            "Check the inventory and gpufleet_kubeconfig."
        )


def _require_resemblance(api: Api, control_planes: Sequence[Member], settings: Settings) -> None:
    """With no control plane to ask, their addresses and the cluster's name have to do."""
    fix = "Nothing was changed. Check the inventory and gpufleet_kubeconfig."
    if control_planes:
        servers = list(filter(nodes.is_control_plane, api.items("/api/v1/nodes")))
        if not any(selection.is_at(member, node) for member in control_planes for node in servers):
            names = report.listing([member.name for member in control_planes])
            raise Refusal(
                f"{names}: it gave no credentials, and no control plane of the cluster in {api.kubeconfig} has its "
                f"address. {fix}"
            )
    wanted = settings.given.get("kubeadm_cluster_name")
    actual = identity.cluster_configuration(api).get("clusterName") if wanted else None
    if actual not in (None, wanted):
        raise Refusal(f"{api.kubeconfig} leads to the cluster {actual}, and kubeadm_cluster_name is {wanted}. {fix}")
