"""A Lease that keeps two changing runs off one cluster. A process of its own renews it until the run ends."""

import os
import socket
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from ...module_utils.errors import Refusal
from ...module_utils.host import wait_until
from .. import background
from ..data import dig
from .api import Api, ApiError, Object, scratch_folder
from .nodes import CONFLICT

LEASES, NAME = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases", "gpufleet"
PATH = f"{LEASES}/{NAME}"
DURATION_SECONDS, RENEWAL_SECONDS = 60, 5


def _holder() -> str:
    return f"{socket.gethostname()}/{os.path.basename(scratch_folder())}"


def _spec() -> Object:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return {"holderIdentity": _holder(), "leaseDurationSeconds": DURATION_SECONDS, "renewTime": now}


def _is_ours(lease: Object) -> bool:
    return bool(dig(lease, "spec.holderIdentity") == _holder())


def _renew(api: Api, lease: Object) -> None:
    api.patch(PATH, {"metadata": {"resourceVersion": lease["metadata"]["resourceVersion"]}, "spec": _spec()})


def _busy(lease: Object) -> Refusal:
    return Refusal(f"Another run is changing this cluster: {dig(lease, 'spec.holderIdentity')}. Let it finish first.")


def take(api: Api, other_kubeconfigs: Sequence[str], progress: Callable[[str], None]) -> None:
    """A holder counts as dead when its Lease stands still for its duration, so no two clocks are compared."""
    found = api.get(PATH)
    if _is_ours(found):
        return
    if found:
        progress(f"Waiting to see whether the run {found['spec'].get('holderIdentity')} is still alive.")
        wait_until(lambda: api.get(PATH) != found, found["spec"].get("leaseDurationSeconds", 0), 0.5)
        now = api.get(PATH)
        if now and now != found:
            raise _busy(now)
        found = now
    try:
        if found:
            _renew(api, found)
        else:
            api.create(LEASES, {"metadata": {"name": NAME}, "spec": _spec()})
    except ApiError as error:
        raise _busy(api.get(PATH)) if error.status == CONFLICT else error from None
    background.start(partial(_keep, list(dict.fromkeys([api.kubeconfig, *filter(os.path.exists, other_kubeconfigs)]))))


def require_held(api: Api) -> None:
    lease = api.get(PATH)
    if lease and not _is_ours(lease):
        raise _busy(lease)


def _keep(kubeconfigs: Sequence[str], has_ended: Callable[[], bool]) -> None:
    # Ansible removes its own folder before the Lease can be given back.
    with tempfile.TemporaryDirectory() as folder:
        apis = [Api(path, patience=0, key_folder=folder) for path in kubeconfigs]
        ended = False
        while not ended:
            ended = wait_until(has_ended, RENEWAL_SECONDS, 0.1)
            for api in apis:
                with suppress(ApiError):
                    lease = api.get(PATH)
                    if not _is_ours(lease):
                        return
                    if ended:
                        api.delete(PATH)
                    else:
                        _renew(api, lease)
                    break
