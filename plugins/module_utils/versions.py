"""Versions as users write them: a series such as 1.36 or 580, or a full version."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from . import catalog
from .errors import Refusal


def text(value: object, variable: str) -> str | None:
    """What the user meant, even if YAML made a number of it."""
    if value is None or value == "":
        return None
    if isinstance(value, float) and len(str(value).partition(".")[2]) == 1:
        raise Refusal(
            f'{variable} is the number {value}, which may have been {value}0. Quote it: "{value}0" or "{value}".'
        )
    if not re.fullmatch(r"v?\d+(\.\d+){0,3}(-[\w.~+]+)?", str(value).strip()):
        raise Refusal(f'{variable} is {value!r}, which is not a version. Write it like "1.2" or "1.2.3".')
    return str(value).strip().lstrip("v")


def upstream(package_version: str) -> str:
    """1.7.24 from 5:1.7.24~ds1-6."""
    found = re.match(r"(?:\d+:)?v?(\d+(?:\.\d+)*)", package_version)
    return found[1] if found else ""


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in upstream(version).split(".") if part)


def order(package_version: str) -> tuple[tuple[int, ...], list[int]]:
    return numbers(package_version), [int(part) for part in re.findall(r"\d+", package_version.partition("-")[2])]


def matches(version: str, wanted: str | None) -> bool:
    if wanted is None:
        return True
    revision = wanted.partition("-")[2]
    same_revision = not revision or "-" not in version or version.partition("-")[2].startswith(revision)
    return numbers(version)[: len(numbers(wanted))] == numbers(wanted) and same_revision


def within(version: str, span: str) -> bool:
    """`span` is a series, or `low..high` with either end left out. A series counts as any of its versions."""
    low, dots, high = span.partition("..")
    mine = numbers(version)
    least, most = numbers(low), numbers(high if dots else low)
    return mine[: len(least)] >= least[: len(mine)] and mine[: len(most)] <= most[: len(mine)]


def look_up(by_span: Mapping[str, str], version: str) -> str:
    return next(value for span, value in by_span.items() if within(version, span))


def is_legacy_driver(version: str | None) -> bool:
    return version is not None and within(version, catalog.LEGACY_DRIVERS)


def series(version: str, parts: int = 2) -> str:
    return ".".join(upstream(version).split(".")[:parts])


def padded(version: str) -> str:
    """With three numbers, as the name of a DOCA release's repository has."""
    return ".".join(map(str, (*numbers(version), 0, 0)[:3]))


def choose(wanted: str | None, installed: str | None, peers: Sequence[str], default: str | None) -> str | None:
    """What is installed stays; then come the peers' versions, and the default last."""
    for candidate in [installed, *peers]:
        if candidate and matches(candidate, wanted):
            return wanted if wanted and "-" in wanted else upstream(candidate)
    return wanted or default
