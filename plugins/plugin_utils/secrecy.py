"""Shows Helm values and Kubernetes objects without their secrets. A user's string is one unless its key is safe."""

import base64
import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import yaml

from ..module_utils import redact
from .data import dig

CHANGED = f"{redact.HIDDEN} (changed)"
# Below these, no key is safe.
FREE_FORM = ("data", "stringData", "annotations", "value")
# A shorter one would be found in any text.
MIN_SCRUBBED_LENGTH = 4
# As `given`: the user wrote none of it.
NOTHING: Mapping[str, Any] = {}


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, (Mapping, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(item)
    elif isinstance(value, str):
        yield value


def _is_safe(table: Mapping[str, Any], key: str) -> bool:
    is_of_a_toleration = key == "key" and ("operator" in table or "effect" in table)
    return key in redact.SAFE_KEYS or is_of_a_toleration


def hidden(value: Any, ours: Collection[str] = (), before: Any = None) -> Any:
    """`ours` are strings that we derived. A hidden value that differs from `before` says so."""

    def hide(item: Any, old: Any, *, is_safe: bool, is_secret: bool) -> Any:
        if isinstance(item, Mapping):
            return {
                key: hide(
                    item[key],
                    old.get(key) if isinstance(old, Mapping) else None,
                    is_safe=_is_safe(item, key),
                    is_secret=is_secret or key in FREE_FORM or bool(redact.SECRET_NAME.search(key)),
                )
                for key in item
            }
        if isinstance(item, list):
            olds = dict(enumerate(old)) if isinstance(old, list) else {}
            return [hide(one, olds.get(place), is_safe=is_safe, is_secret=is_secret) for place, one in enumerate(item)]
        if item in (None, "") or isinstance(item, bool):
            return item
        if isinstance(item, str) and (item in ours or (is_safe and not is_secret)):
            return redact.safe_value(item)
        if not isinstance(item, str) and not is_secret:
            return item
        return redact.HIDDEN if old in (None, item) else CHANGED

    return hide(value, before, is_safe=False, is_secret=False)


def yaml_diff(title: str, before: Any, after: Any, given: Any = None) -> dict[str, str]:
    """`given` is the part of `after` that a user wrote, and by default all of it."""
    ours = set() if given is None else set(_strings(after)) - set(_strings(given))
    # Our annotations record the user's settings as JSON.
    ours -= set(_strings(dig(after, "metadata.annotations")))
    if given is NOTHING:
        ours.update(_strings(before))
    return {
        "before_header": title,
        "after_header": title,
        "before": yaml.safe_dump(hidden(before, ours)) if before else "",
        "after": yaml.safe_dump(hidden(after, ours, before)) if after else "",
    }


def scrubbed(message: str, value: Any) -> str:
    """Another program's message about `value`, which may quote any part of it."""
    secrets = set(_strings(value)) - set(_strings(hidden(value)))
    pieces = {piece for secret in secrets for piece in (secret, *secret.splitlines())}
    forms = {form for piece in pieces if len(piece.strip()) >= MIN_SCRUBBED_LENGTH for form in _forms(piece)}
    for form in sorted(forms, key=len, reverse=True):
        message = message.replace(form, redact.HIDDEN)
    return message


def _forms(text: str) -> set[str]:
    quoted = {json.dumps(text, ensure_ascii=escapes)[1:-1] for escapes in (True, False)}
    return {text, *quoted, base64.b64encode(text.encode(errors="replace")).decode()}
