"""The one exception that users see."""

from __future__ import annotations


class Refusal(Exception):
    """Something that the user can put right. Each line of the message gives a cause and its fix."""


def tail(output: str, lines: int = 15) -> str:
    return "\n".join(output.strip().splitlines()[-lines:])
