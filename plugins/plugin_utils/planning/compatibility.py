"""Holds a set of versions against `compatibility.yml`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...module_utils import versions
from ..data import load_yaml

RULES = load_yaml(Path(__file__).with_suffix(".yml").read_text())


def check(found: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The problems and the warnings. `found` is by role name."""
    problems: list[str] = []
    warnings: list[str] = []
    for rule in RULES:
        if not all(name in found and versions.within(found[name], span) for name, span in rule["when"].items()):
            continue
        for name, spans in rule["needs"].items():
            if name in found and not any(versions.within(found[name], span) for span in spans):
                others = "".join(f" with {other} {found[other]}" for other in rule["when"] if other != name)
                verdict = "does not work" if rule.get("fails") else "is not supported"
                because = f" ({rule['because']})" if "because" in rule else ""
                fix = f"Set {name}_version to {' or '.join(map(_words, spans))}."
                text = f"{name} {found[name]} {verdict}{others}{because}. {fix}"
                (problems if rule.get("fails") else warnings).append(text)
    return problems, warnings


def check_docker(version: str | None, accepted: Sequence[str]) -> list[str]:
    if not version or not accepted or any(versions.matches(version, series) for series in accepted):
        return []
    return [f'this RKE cannot use Docker {version}. Set docker_version: "{accepted[0]}", with docker_source: docker.']


def _words(span: str) -> str:
    low, dots, high = span.partition("..")
    if not dots or (high and low.startswith(f"{high}.")):
        return low
    return f"{low} to {high}" if low and high else f"{low} or newer" if low else f"{high} or older"
