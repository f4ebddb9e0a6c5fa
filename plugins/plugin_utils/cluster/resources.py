"""Server-side apply, and waiting for a resource."""

import json
from collections.abc import Sequence
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.host import wait_until
from ..data import dig
from ..secrecy import scrubbed, yaml_diff
from . import pods
from .api import MANAGER, Api, ApiError, Object, holds

try:
    import jmespath
except ImportError:  # The action reports it.
    pass

KIND_SECONDS, DELETION_SECONDS = 5, 120
OURS = {"app.kubernetes.io/managed-by": MANAGER}
BOOKKEEPING = ("managedFields", "resourceVersion", "generation", "creationTimestamp", "uid")


def title(resource: Object) -> str:
    return f"{resource['kind']} {resource['metadata']['name']}"


def apply(
    api: Api | None,
    definitions: Sequence[Object],
    *,
    check_mode: bool,
    kind_seconds: int = KIND_SECONDS,
    given: Any = None,
) -> list[dict[str, str]]:
    """Returns a diff for each resource that changes. All are tried as a dry run first.

    `given` is the part of them that a user wrote, and by default all.
    """
    for definition in definitions:
        if not all(isinstance(dig(definition, key), str) for key in ("apiVersion", "kind", "metadata.name")):
            raise Refusal("Every resource needs apiVersion, kind and metadata.name.")
    changes = [(definition, *_preview(api, definition)) for definition in definitions]
    changes = [(definition, before, after) for definition, before, after in changes if before != after]
    if api and not check_mode:
        for definition, _before, _after in changes:
            _write(api, definition, kind_seconds)
    return [yaml_diff(title(definition), _brief(before), _brief(after), given) for definition, before, after in changes]


def prune(
    api: Api | None, kinds: Sequence[tuple[str, str]], wanted: Sequence[Object], *, check_mode: bool
) -> list[dict[str, str]]:
    """Deletes the objects of these kinds that we made and no longer want, and waits until they are gone."""
    kept = {(one["kind"], one["metadata"].get("namespace"), one["metadata"]["name"]) for one in wanted}
    selector = ",".join(map("=".join, OURS.items()))
    stale = [
        one
        for version, kind in kinds
        if api and (folder := api.collection(version, kind))
        for one in api.items(folder, labelSelector=selector)
        if (kind, one["metadata"].get("namespace"), one["metadata"]["name"]) not in kept
    ]
    if api and not check_mode:
        paths = [str(api.path_of(one)) for one in stale]
        for path in paths:
            api.delete(path)
        if not wait_until(lambda: not any(map(api.get, paths)), DELETION_SECONDS):
            raise Refusal(f"{', '.join(map(title, stale))} did not go away. See its operator's log.")
    return [{"prepared": f"delete {title(one)}\n"} for one in stale]


def _preview(api: Api | None, definition: Object) -> tuple[Object, Object]:
    path = api and api.path_of(definition)
    if not api or not path:
        return {}, definition
    before = api.get(path)
    try:
        return _essence(before), _essence(_send(api, path, definition, dryRun="All"))
    except ApiError as error:
        if error.status != 404:  # Its namespace is yet to be made.
            raise
        return {}, definition


def _write(api: Api, definition: Object, kind_seconds: int) -> None:
    if not wait_until(lambda: api.path_of(definition), kind_seconds):
        raise Refusal(f"The cluster has no kind {definition['kind']} in {definition['apiVersion']}. Install its CRD.")
    path = str(api.path_of(definition))
    _send(api, path, definition)
    is_crd = definition["kind"] == "CustomResourceDefinition"
    if is_crd and not wait_until(lambda: holds(api.get(path), "Established"), 60, 0.05):
        raise Refusal(f"{title(definition)} was not established. See `kubectl describe` of it.")


def _send(api: Api, path: str, definition: Object, **query: str) -> Object:
    options = {"fieldManager": MANAGER, "force": "true", "fieldValidation": "Strict", **query}
    try:
        return dict(json.loads(api.request("PATCH", path, definition, "apply-patch+yaml", **options)))
    except ApiError as error:
        raise ApiError(error.status, f"{title(definition)} was refused: {scrubbed(str(error), definition)}") from None


def _essence(resource: Object) -> Object:
    if not resource:
        return {}
    metadata = {key: value for key, value in resource["metadata"].items() if key not in BOOKKEEPING}
    return {**{key: value for key, value in resource.items() if key != "status"}, "metadata": metadata}


def _brief(resource: Object) -> Any:
    """A CRD runs to thousands of lines."""
    if resource.get("kind") != "CustomResourceDefinition":
        return resource
    versions = resource["spec"]["versions"]
    return {version["name"]: {"bytes of schema": len(json.dumps(version))} for version in versions}


def compile_condition(expression: str) -> Any:
    try:
        return jmespath.compile(expression)
    except jmespath.exceptions.JMESPathError as error:
        raise Refusal(f"wait_for is not a JMESPath expression: {error}") from None


def wait(api: Api, definition: Object, test: Any, seconds: float, pod_namespace: str | None) -> None:
    path = str(api.path_of(definition))
    if wait_until(lambda: test.search(api.get(path)), seconds):
        return
    status = json.dumps(api.get(path).get("status", {}))[:400]
    namespace = pod_namespace or definition["metadata"].get("namespace")
    suspects = pods.troubles(api, namespace) if namespace else []
    lines = [f"{title(definition)} did not reach `{test.expression}` within {seconds} s. Its status: {status}"]
    raise Refusal("\n".join(lines + suspects))
