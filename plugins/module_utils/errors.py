"""The one exception that users see."""

from __future__ import annotations


class Refusal(Exception):
    """Something that the user can put right. Each line of the message gives a cause and its fix."""


class JobFailed(Refusal):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def tail(output: str, lines: int = 15) -> str:
    return "\n".join(output.strip().splitlines()[-lines:])
