"""The Kubernetes API, as plain JSON."""

import json
import os
import shutil
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from ansible import constants

from ...module_utils import tls
from ...module_utils.errors import Refusal
from . import tunnel

try:
    import urllib3
    from kubernetes.client import Configuration
    from kubernetes.client.rest import RESTClientObject
    from kubernetes.config import load_kube_config
except ImportError:  # The action reports it.
    pass

LIBRARIES = ("kubernetes", "jmespath")
MANAGER = "gpufleet"
# Seconds for an API server that is starting. The longer one is for a run that restarts it itself.
PATIENCE, LONG_PATIENCE = 45, 150
NO_ANSWER, UNTRUSTED, FORBIDDEN = 0, 1, 403
# A server that has just started forbids everything until it has read the roles, and fails until it has found etcd.
STARTING = (NO_ANSWER, FORBIDDEN, 500, 503, 504)
Object = dict[str, Any]


def scratch_folder() -> str:
    """Private to this run, and removed by Ansible when it ends."""
    return str(constants.DEFAULT_LOCAL_TMP)


class ApiError(Refusal):
    def __init__(self, status: int, message: str, *, was_sent: bool = True) -> None:
        super().__init__(message)
        self.status = status
        # Whether the server may have acted on the request.
        self.was_sent = was_sent


class Api:
    def __init__(self, kubeconfig: str, *, patience: float = PATIENCE, key_folder: str | None = None) -> None:
        self.kubeconfig, self.patience = kubeconfig, patience
        self.settings = Configuration()
        try:
            self.usable_kubeconfig = tunnel.through(kubeconfig)
            # The client's own cleanup of key files never runs in an Ansible worker.
            load_kube_config(
                self.usable_kubeconfig,
                client_configuration=self.settings,
                persist_config=False,
                temp_file_path=scratch_folder(),
            )
        except Refusal:
            raise
        except Exception as error:
            raise Refusal(f"Cannot use the kubeconfig {kubeconfig} ({type(error).__name__}). Check the file.") from None
        # The client reuses the files that it has written once, whatever folder it is given.
        if key_folder:
            for name in ("ssl_ca_cert", "cert_file", "key_file"):
                if getattr(self.settings, name):
                    setattr(self.settings, name, shutil.copy(getattr(self.settings, name), str(key_folder)))
        self._pool = RESTClientObject(self.settings).pool_manager
        if self.settings.verify_ssl:
            try:
                self._pool.connection_pool_kw["ssl_context"] = tls.client_context(self.settings.ssl_ca_cert)
            except OSError as error:
                raise Refusal(f"Cannot use the CA certificate of the kubeconfig {kubeconfig}: {error}.") from None
        self._kinds: dict[str, dict[str, Object]] = {}

    @classmethod
    def planned(cls, kubeconfig: str, check_mode: bool) -> Api | None:
        """None for a cluster that this check-mode run would have made."""
        return None if check_mode and not os.path.exists(kubeconfig) else cls(kubeconfig)

    def request(self, method: str, path: str, body: Any = None, content: str = "json", **query: str) -> bytes:
        """Waits out a server that is starting. What a ready server refuses twice is refused."""
        deadline = time.monotonic() + self.patience
        was_ready = False
        while True:
            try:
                return self._send(method, f"{path}?{urlencode(query)}", body, content)
            except ApiError as error:
                if not _may_repeat(method, error) or was_ready or time.monotonic() >= deadline:
                    raise
            was_ready = self.is_ready()
            if not was_ready:
                time.sleep(0.5)

    def is_ready(self) -> bool:
        try:
            self._send("GET", "/readyz", None, "json")
        except ApiError as error:
            return error.status not in STARTING
        return True

    def _send(self, method: str, path: str, body: Any, content: str) -> bytes:
        headers = {"Content-Type": f"application/{content}", "Accept": "application/json, */*"}
        headers.update({entry["key"]: entry["value"] for entry in self.settings.auth_settings().values()})
        # For a kept connection that the server has closed, and for a server that sheds load.
        retries = urllib3.Retry(3, connect=0, backoff_factor=0.3, status_forcelist=[429], raise_on_status=False)
        try:
            response = self._pool.request(
                method,
                f"{self.settings.host}{path}",
                body=None if body is None else json.dumps(body),
                headers=headers,
                timeout=urllib3.Timeout(connect=5, read=60),
                retries=retries,
            )
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            message = f"The Kubernetes API at {self.settings.host} does not answer: {cause}."
            if isinstance(cause, urllib3.exceptions.SSLError) and "CERTIFICATE" in str(cause):
                raise ApiError(UNTRUSTED, message) from None
            was_sent = not isinstance(cause, urllib3.exceptions.ConnectTimeoutError)
            raise ApiError(NO_ANSWER, message, was_sent=was_sent) from None
        if response.status >= 400:
            text = response.data.decode(errors="replace")
            message = json.loads(text).get("message", text) if text.startswith("{") else text
            raise ApiError(response.status, message, was_sent=response.status != FORBIDDEN)
        return bytes(response.data)

    def get(self, path: str, **query: str) -> Object:
        """Empty if there is no such thing."""
        return self._unless_missing("GET", path, **query)

    def items(self, path: str, **query: str) -> list[Object]:
        return list(self.get(path, **query).get("items", []))

    def create(self, path: str, body: Object) -> Object:
        return dict(json.loads(self.request("POST", path, body)))

    def patch(self, path: str, body: Object) -> None:
        self.request("PATCH", path, body, "merge-patch+json", fieldManager=MANAGER)

    def delete(self, path: str, **query: str) -> None:
        self._unless_missing("DELETE", path, **query)

    def _unless_missing(self, method: str, path: str, **query: str) -> Object:
        try:
            return dict(json.loads(self.request(method, path, None, "json", **query)))
        except ApiError as error:
            if error.status != 404:
                raise
            return {}

    def _served(self, version: str, kind: str) -> Object | None:
        if kind not in self._kinds.get(version, {}):
            served = self.get(_base(version)).get("resources", [])
            self._kinds[version] = {entry["kind"]: entry for entry in served if "/" not in entry["name"]}
        return self._kinds[version].get(kind)

    def collection(self, version: str, kind: str) -> str | None:
        """The path of all of a kind, in every namespace. None if the cluster does not know it."""
        entry = self._served(version, kind)
        return f"{_base(version)}/{entry['name']}" if entry else None

    def path_of(self, resource: Mapping[str, Any], namespace: str = "default") -> str | None:
        """None if the cluster does not know the kind."""
        entry = self._served(resource["apiVersion"], resource["kind"])
        metadata = resource["metadata"]
        if not entry:
            return None
        scope = f"/namespaces/{quote(metadata.get('namespace') or namespace, safe='')}" if entry["namespaced"] else ""
        return f"{_base(resource['apiVersion'])}{scope}/{entry['name']}/{quote(metadata['name'], safe='')}"


def _may_repeat(method: str, error: ApiError) -> bool:
    """A second POST could make a second object."""
    return error.status in STARTING and (method != "POST" or not error.was_sent)


def _base(version: str) -> str:
    return f"/apis/{version}" if "/" in version else f"/api/{version}"


def condition(resource: Mapping[str, Any], name: str) -> Object:
    conditions = resource.get("status", {}).get("conditions") or []
    return next((entry for entry in conditions if entry["type"] == name), {})


def holds(resource: Mapping[str, Any], name: str) -> bool:
    return condition(resource, name).get("status") == "True"
