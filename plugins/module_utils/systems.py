"""A host's row in the catalog."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import urljoin

from . import catalog, versions
from .errors import Refusal
from .package_manager import Repository

Entry = TypeVar("Entry")


class System:
    def __init__(self, system: Mapping[str, str]) -> None:
        name = system["id"]
        version = system["version"]
        major = system["version"].partition(".")[0]
        row = catalog.SYSTEMS.get((name, version)) or catalog.SYSTEMS.get((name, major))
        architecture = catalog.ARCHITECTURES.get(system["architecture"])
        if not row or not architecture:
            raise Refusal(
                f"{name} {version} on {system['architecture']} is not supported. Use Ubuntu 22.04 or 24.04, Debian "
                f"12 or 13, RHEL, Rocky or AlmaLinux 8 to 10, or CentOS 7, on {' or '.join(catalog.ARCHITECTURES)}."
            )
        self.id, self.format = name, row["format"]
        self.words = {**system, **row, **architecture, "major": major}
        self._keys = (name + major, self.format + major, name, self.format, "any")

    def _choose(self, entries: Mapping[str, Entry]) -> Entry:
        return next(entries[key] for key in self._keys if key in entries)

    def packages(self, key: str, **words: str) -> list[str]:
        return [name.format(**words) for name in self._choose(catalog.PACKAGES[key])]

    def repository(self, name: str, base: str, key_url: str | None = None, version: str | None = None) -> Repository:
        words = {**self.words, "version": version or "", "series": versions.series(version or "")}
        entry = {key: value.format(**words) for key, value in self._choose(catalog.REPOSITORIES[name]).items()}
        url, key = (urljoin(f"{base.rstrip('/')}/", entry.pop(part)) for part in ("path", "key"))
        return Repository(name, url, key_url or key, **entry)
