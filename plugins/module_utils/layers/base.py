"""What all host layers have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from .. import versions
from ..apt import Repository
from ..errors import Refusal
from ..host import Host
from ..packages import Packages
from ..steps import Plan


@dataclass(frozen=True)
class Layer(ABC):
    """Each field is the role's variable of that name, without the role's prefix."""

    role: ClassVar[str]

    source: str = ""
    version: str | None = None
    peer_versions: Sequence[str] = ()
    repository: str = ""
    key_url: str | None = None

    @abstractmethod
    def plan(self, host: Host) -> Plan: ...

    def choose(self, installed: str | None, default: str | None) -> str | None:
        return versions.choose(self.version, installed, self.peer_versions, default)

    def vendor(self, packages: Packages, version: str | None) -> Repository:
        return packages.repository(self.role, self.repository, self.key_url, version)

    def require_preinstalled(self, installed: str | None) -> None:
        if not installed or not versions.matches(installed, self.version):
            found = f"has version {installed}, not {self.version}" if installed else "has none"
            raise Refusal(f"{self.role}_source is preinstalled, but the host {found}. Install it, or choose a source.")
