"""What apt and dnf both do for the package layer."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .errors import Refusal, tail
from .host import Host


def proxy_environment() -> dict[str, str]:
    return {key: os.environ[key] for key in ("http_proxy", "https_proxy", "no_proxy") if key in os.environ}


@dataclass(frozen=True)
class Repository:
    name: str
    url: str
    key_url: str
    suite: str = "./"
    component: str = ""
    # For rpm: whether the key signs the `packages` or the `metadata`, and the one package that may come from it.
    signs: str = "packages"
    only: str = ""


@dataclass(frozen=True)
class Installed:
    version: str
    held: bool
    complete: bool = True


@dataclass(frozen=True)
class Transaction:
    name: str
    # The exact version of each, or None for any.
    packages: Mapping[str, str | None]
    repositories: Sequence[Repository] = ()
    # Held packages that may change.
    release: Sequence[str] = ()
    remove: Sequence[str] = ()
    may_replace: bool = False
    # Dependencies with these names take the first package's version.
    pin_pattern: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)


class PackageManager(ABC):
    def __init__(self, host: Host) -> None:
        self.host = host

    @abstractmethod
    def installed(self) -> dict[str, Installed]: ...

    @abstractmethod
    def offers(self, repository: Repository | None, names: Sequence[str]) -> dict[str, list[str]]:
        """The versions on offer in one repository, or in the host's own. Changes nothing on the host."""

    @abstractmethod
    def entry_path(self, repository: Repository) -> str: ...

    @abstractmethod
    def add(self, repository: Repository) -> None: ...

    @abstractmethod
    def install(self, transaction: Transaction) -> None: ...

    @abstractmethod
    def hold(self, names: Sequence[str]) -> None: ...

    @abstractmethod
    def release(self, names: Sequence[str]) -> None: ...

    @abstractmethod
    def discard(self, names: Sequence[str]) -> None:
        """Removes packages whose setup failed, since they would fail every later transaction."""

    def is_outdated(self, repository: Repository) -> bool:
        entry = self.host.read(self.entry_path(repository))
        return entry is not None and f"{repository.url}\n" not in entry

    def fetch_key(self, repository: Repository) -> bytes:
        try:
            return self.host.download(repository.key_url)
        except OSError as error:
            raise Refusal(
                f"Cannot fetch the signing key {repository.key_url}: {error}. "
                f"Check {repository.name}_repository, and the version and key variables beside it."
            ) from None

    def unreadable(self, repository: Repository | None, errors: str) -> Refusal:
        where = f"{repository.url}. Check {repository.name}_repository" if repository else "the host's own sources"
        return Refusal(f"{type(self).__name__.lower()} cannot read {where}:\n{tail(errors, 3)}")

    def run_job(self, transaction: Transaction, commands: Sequence[Sequence[str]], **environment: str) -> None:
        self.host.run_job(
            f"install-{transaction.name}", commands, {**environment, **proxy_environment(), **transaction.environment}
        )
