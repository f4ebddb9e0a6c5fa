"""Steps that write files: our own, and the guarded replacement of users' files."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from . import logins, redact
from .errors import Refusal
from .host import Host
from .steps import Disturbs, Step

MARK = "# gpufleet.cluster"
HEADER = "# Written by gpufleet.cluster, which undoes changes to this file.\n"
# A file that gains one is closed to other users.
LOGIN = r'(?m)^\s*(?:password *=|"auth":).*|Authorization *=.*'


@dataclass(frozen=True)
class Edit:
    path: str
    text: str
    read_as: str


@dataclass(frozen=True)
class FollowUp:
    """What must happen after a write. It is noted on the host first, so that a killed run still owes it."""

    name: str
    summary: str
    run: Callable[[], object]
    disturbs: Disturbs = Disturbs.NONE

    @property
    def note(self) -> str:
        return f"/var/lib/gpufleet/unfinished/{self.name}"


def digest(text: str | None) -> str:
    return "absent" if text is None else hashlib.sha256(text.encode()).hexdigest()


def diff(path: str, before: str | None, after: str | None) -> dict[str, str]:
    return {
        "before_header": path,
        "after_header": path,
        "before": redact.settings(before or ""),
        "after": redact.settings(after or ""),
    }


def own_file(host: Host, path: str, body: str | None, then: FollowUp | None = None, mode: int = 0o644) -> list[Step]:
    """A file that is wholly ours. No body removes it."""
    before, after = host.read(path), None if body is None else HEADER + body
    if before == after:
        return []

    def apply() -> None:
        if then:
            host.write(then.note, "")
        if after is None:
            host.remove(path)
        else:
            host.write(path, after, mode)

    summary = f"{'remove' if after is None else 'write'} {path}"
    return [Step(summary, apply, then.disturbs if then else Disturbs.NONE, diff(path, before, after))]


def follow_up(host: Host, then: FollowUp, writes: Sequence[Step]) -> list[Step]:
    def apply() -> None:
        then.run()
        host.remove(then.note)

    return [Step(then.summary, apply, then.disturbs)] if writes or host.exists(then.note) else []


def edit_file(host: Host, path: str, change: Callable[[str], str]) -> list[Step]:
    """A user's file that no service has to reread."""
    before = host.read(path)
    after = change(before or "")
    return [] if after == (before or "") else [replace(host, Edit(path, after, digest(before)))]


def replace(
    host: Host, edit: Edit, validate: Callable[[str], object] | None = None, then: FollowUp | None = None
) -> Step:
    return replace_all(host, [edit], validate, then)


def replace_all(
    host: Host, edits: Sequence[Edit], validate: Callable[[str], object] | None, then: FollowUp | None
) -> Step:
    """Checks that the files are as they were read, validates, backs up, writes, restarts, and restores on failure."""
    before = {edit.path: host.read(edit.path) or "" for edit in edits}

    def apply() -> None:
        for edit in edits:
            _check(host, edit, validate)
        backups = {edit.path: host.back_up(edit.path) for edit in edits}
        if then:
            host.write(then.note, "")
        for edit in edits:
            if set(re.findall(LOGIN, edit.text)) - set(re.findall(LOGIN, before[edit.path])):
                host.write(edit.path, before[edit.path], 0o600)
                host.path(edit.path).chmod(0o600)
            host.write(edit.path, edit.text)
        if then:
            _follow_or_restore(host, then, backups)
        for edit in edits:
            logins.clear_backups(host, edit.path)

    def joined(texts: Mapping[str, str]) -> str:
        return "".join(f"==> {path} <==\n{text}\n" if edits[1:] else text for path, text in texts.items())

    paths = ", ".join(before)
    summary = f"edit {paths}" + (f" and {then.summary}" if then else "")
    change = diff(paths, joined(before), joined({edit.path: edit.text for edit in edits}))
    return Step(summary, apply, then.disturbs if then else Disturbs.NONE, change)


def _check(host: Host, edit: Edit, validate: Callable[[str], object] | None) -> None:
    if digest(host.read(edit.path)) != edit.read_as:
        raise Refusal(f"{edit.path} changed while it was being edited, so it was left alone. Run again.")
    if validate:
        draft = f"{edit.path}.gpufleet-draft"
        host.write(draft, edit.text, 0o600)
        try:
            validate(draft)
        finally:
            host.remove(draft)


def _follow_or_restore(host: Host, then: FollowUp, backups: Mapping[str, str | None]) -> None:
    try:
        then.run()
    except Refusal as failure:
        for path, backup in backups.items():
            if backup:
                host.write(path, host.path(backup).read_bytes())
            else:
                host.remove(path)
        path = " with ".join(backups)
        try:
            then.run()
        except Refusal:
            raise Refusal(f"{failure}\n{path} was restored, but the service fails with the old file too.") from None
        host.remove(then.note)
        raise Refusal(f"{failure}\n{path} was restored, and the service runs as before.") from None
    host.remove(then.note)
