"""Keeps secrets out of diffs and messages."""

from __future__ import annotations

import re

HIDDEN = "********"
SECRET_NAME = re.compile(
    r"passw|secret|token|credential|auth|api[-_]?key|private[-_]?key|access[-_]?key", re.IGNORECASE
)
_ASSIGNMENT = re.compile(
    rf"""(?P<key>(?:{SECRET_NAME.pattern})[\w-]*["']?[ \t]*[=:][ \t]*)"""
    r"""(?:\"\"\".*?\"\"\"|'''.*?'''|\[[^\]]*\]|[^\n]+)""",
    re.IGNORECASE | re.DOTALL,
)


def urls(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]+(?=@)", HIDDEN, text)


def config(text: str) -> str:
    """Hides the values of TOML, JSON and unit-file settings whose names sound secret."""
    return urls(_ASSIGNMENT.sub(rf"\g<key>{HIDDEN}", text))
