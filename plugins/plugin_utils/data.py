"""Plain data: loading, merging and showing it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml

from ..module_utils.errors import Refusal
from ..module_utils.files import digest

MAX_DEPTH = 64
MAX_ITEMS = 500_000
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(LOADER):  # type: ignore[misc,valid-type]
    """Reads dates and a lone `=`, which CRDs hold, as the text that Kubernetes takes them for."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", yaml.SafeLoader.construct_yaml_str)


def load_yaml(text: str) -> Any:
    return yaml.load(text, _Loader)


def load_documents(text: str) -> list[dict[str, Any]]:
    return [document for document in yaml.load_all(text, _Loader) if document]


def load_text(text: str, place: str) -> Any:
    """YAML that a user wrote."""
    try:
        # The pure-Python parser stops at deep nesting, where the C one would crash.
        yaml.compose(text, yaml.SafeLoader)
        return plain(load_yaml(text), place)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Refusal(f"{place} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}. Correct it.") from None


def fingerprint(value: Any) -> str:
    return digest(json.dumps(value, sort_keys=True))[:10]


def plain(value: Any, name: str) -> Any:
    """A copy in JSON's types, without Ansible's tags and lazy containers."""
    budget = MAX_ITEMS

    def copy(item: Any, depth: int) -> Any:
        nonlocal budget
        budget -= 1
        if depth > MAX_DEPTH or budget < 0:
            raise Refusal(f"{name}: more than {MAX_DEPTH} levels or {MAX_ITEMS} items. Make it smaller.")
        if isinstance(item, Mapping):
            return {str(key): copy(item[key], depth + 1) for key in item}
        if isinstance(item, (list, tuple)):
            return [copy(element, depth + 1) for element in item]
        return item

    return json.loads(json.dumps(copy(value, 0), default=str))


def is_whole(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def merge(base: Mapping[str, Any], *layers: Mapping[str, Any]) -> dict[str, Any]:
    """Maps merge and everything else replaces, as in Helm."""
    merged = dict(base)
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = merge(merged[key], value) if both else value
    return merged


def dig(value: Any, path: str | Sequence[str], default: Any = None) -> Any:
    for key in path.split(".") if isinstance(path, str) else path:
        if not isinstance(value, Mapping) or key not in value:
            return default
        value = value[key]
    return value


def leaves(table: Mapping[str, Any], path: Sequence[str] = ()) -> Iterator[tuple[list[str], Any]]:
    for key, value in table.items():
        yield from leaves(value, [*path, key]) if isinstance(value, Mapping) else [([*path, key], value)]


def changed_paths(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """The dotted paths of the leaves that came, went or changed."""
    old, new = ({tuple(keys): [value] for keys, value in leaves(side)} for side in (before, after))
    return sorted(".".join(keys) for keys in old.keys() | new.keys() if old.get(keys) != new.get(keys))
