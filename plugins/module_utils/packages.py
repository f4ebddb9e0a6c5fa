"""The package layer of all roles: which versions to install, and keeping them there."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from . import catalog, dkms, versions
from .apt import Apt
from .dnf import Dnf
from .errors import Refusal
from .host import Host
from .package_manager import PackageManager, Repository, Transaction
from .steps import Disturbs, Plan, Step
from .systems import System
from .yum import Yum


@dataclass(frozen=True)
class PackageSet:
    role: str
    pinned: Sequence[str] = ()
    version: str | None = None
    repository: Repository | None = None
    from_vendor: Sequence[str] = ()
    from_system: Sequence[str] = ()
    family: str = ""
    # The version that the family has now, where the pinned packages do not tell.
    previous: str | None = None
    pin_pattern: str = ""
    # The repository holds one release, so the family goes down with its pinned packages.
    one_release: bool = False
    may_replace: bool = False
    remove: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    # Runs once all versions are known to exist, just before the transaction.
    prepare: Callable[[], object] | None = None
    # Package scripts reload systemd, so no install is harmless.
    disturbs: Disturbs = Disturbs.RESTART


def manager_of(host: Host, vault: str) -> PackageManager:
    if host.system["id"] == "centos":
        return Yum(host, vault)
    return Apt(host) if System(host.system).format == "deb" else Dnf(host)


class Packages:
    def __init__(self, host: Host, epel: str = catalog.EPEL, vault: str = catalog.CENTOS_VAULT) -> None:
        self.host, self.system, self.epel = host, System(host.system), epel
        self.manager = manager_of(host, vault)
        self.installed = self.manager.installed()

    def version_of(self, names: Sequence[str]) -> str | None:
        return next((self.installed[name].version for name in names if name in self.installed), None)

    def has(self, names: Sequence[str], version: str | None = None) -> bool:
        found = [self.installed.get(name) for name in names]
        return all(item and item.complete and versions.matches(item.version, version) for item in found)

    def members(self, family: str, version: str | None) -> list[str]:
        pattern = family.replace("{version}", re.escape(versions.upstream(version or "")) or "none")
        return [
            name for name, item in self.installed.items() if family and re.search(pattern, f"{name} {item.version}")
        ]

    def headers(self, kernels: Sequence[str]) -> list[str]:
        lacking = [kernel for kernel in kernels if not self.host.exists(f"/lib/modules/{kernel}/build")]
        return [name for kernel in lacking for name in self.system.packages("headers", kernel=kernel)]

    def build_tools(self) -> list[str]:
        return [*self.headers(dkms.kernels(self.host)), "dkms"]

    def plan(self, wanted: PackageSet) -> Plan:
        pinned = [name for name in wanted.pinned if not self.has([name], wanted.version)]
        vendor = [name for name in wanted.from_vendor if not self.has([name])]
        holds = wanted.pinned or self._members(wanted, wanted.version)
        tools = self.system.packages("holding") if holds else []
        system = [name for name in [*wanted.from_system, *tools] if not self.has([name])]
        if not (pinned or vendor or system):
            return self._keep(wanted)
        problems, exact = [], {}
        repositories = [wanted.repository] if wanted.repository and (pinned or vendor) else []
        try:
            repositories += self.require(system)
        except Refusal as refusal:
            problems.append(str(refusal))
        try:
            exact = self._resolve(wanted, vendor) if pinned or vendor else {}
            exact.update(self._downgraded(wanted) if pinned and wanted.one_release else {})
        except Refusal as refusal:
            problems.append(str(refusal))
        if problems:
            raise Refusal("\n".join(problems))
        return self._install(wanted, exact, [*vendor, *system], repositories)

    def require(self, names: Sequence[str]) -> list[Repository]:
        """Refuses unless the host can get these. Returns the repositories that it needs for that."""
        missing = [name for name, offers in self.manager.offers(None, names).items() if not offers] if names else []
        extra = []
        if "dkms" in missing and self.system.format == "rpm":
            extra = [self.system.repository("gpufleet_epel", self.epel)]
            if self.manager.offers(extra[0], ["dkms"])["dkms"]:
                missing.remove("dkms")
        if missing:
            raise Refusal("\n".join(map(_not_in_system, missing)))
        return extra

    def _resolve(self, wanted: PackageSet, unpinned: Sequence[str]) -> dict[str, str]:
        """The newest version that fits and that every pinned package has."""
        offers = self.manager.offers(wanted.repository, [*wanted.pinned, *unpinned])
        where = wanted.repository.url if wanted.repository else "the host's own sources"
        for name in unpinned:
            if not offers[name]:
                raise Refusal(f"{name} is not in {where}. Check {wanted.role}_repository.")
        for name in wanted.pinned:
            if name in self.installed:
                offers[name].append(self.installed[name].version)
        fitting = {
            name: {
                versions.upstream(offer): offer
                for offer in sorted(offers[name], key=versions.order)
                if versions.matches(offer, wanted.version)
            }
            for name in wanted.pinned
        }
        if not fitting:
            return {}
        common = set.intersection(*map(set, fitting.values()))
        if not common:
            name = min(fitting, key=lambda candidate: len(fitting[candidate]))
            known = sorted({versions.upstream(offer) for offer in offers[name]}, key=versions.numbers)[-8:]
            other = f"check {wanted.role}_repository" if wanted.repository else f"change {wanted.role}_source"
            raise Refusal(
                f"{name} {wanted.version or ''} is not in {where}, which has {', '.join(known) or 'no such package'}. "
                f"Set {wanted.role}_version to a version that it has, or {other}."
            )
        newest = max(common, key=versions.numbers)
        return {name: fitting[name][newest] for name in wanted.pinned}

    def _downgraded(self, wanted: PackageSet) -> dict[str, str]:
        """apt lowers only the packages that it is told to."""
        others = [name for name in self.members(wanted.family, None) if name not in wanted.pinned]
        offers = self.manager.offers(wanted.repository, others) if others else {}
        newest = {name: max(found, key=versions.order) for name, found in offers.items() if found}
        return {
            name: offer
            for name, offer in newest.items()
            if versions.order(offer) < versions.order(self.installed[name].version)
        }

    def _members(self, wanted: PackageSet, version: str | None) -> list[str]:
        named = [name for name in (*wanted.pinned, *wanted.from_vendor) if name in self.installed]
        return sorted({*named, *self.members(wanted.family, version)})

    def _hold(self, wanted: PackageSet, version: str | None) -> list[Step]:
        loose = [name for name in self._members(wanted, version) if not self.installed[name].held]
        return [Step(f"hold {', '.join(loose)}", lambda: self.manager.hold(loose))] if loose else []

    def _keep(self, wanted: PackageSet) -> Plan:
        version = self.version_of(wanted.pinned) or wanted.version
        repository = wanted.repository
        steps = self._hold(wanted, version)
        if repository and self.manager.is_outdated(repository):
            steps.append(Step(f"use the repository {repository.url}", lambda: self.manager.add(repository)))
        return Plan(steps, version=versions.upstream(version) if version else None)

    def _install(
        self, wanted: PackageSet, exact: dict[str, str], unpinned: Sequence[str], repositories: Sequence[Repository]
    ) -> Plan:
        lead = next(iter(exact.values()), self.version_of(wanted.pinned) or wanted.version)
        previous = self.version_of(wanted.pinned) or wanted.previous
        release = sorted({*self._members(wanted, previous), *self.members(wanted.family, wanted.previous)})
        transaction = Transaction(
            wanted.role,
            {**exact, **dict.fromkeys(unpinned)},
            repositories,
            [name for name in release if exact and self.installed[name].held],
            wanted.remove,
            wanted.may_replace,
            wanted.pin_pattern,
            wanted.environment,
        )
        listing = ", ".join([*(f"{name} {version}" for name, version in exact.items()), *unpinned])
        summary = f"install {listing}" + (f", and remove {', '.join(wanted.remove)}" if wanted.remove else "")
        step = Step(summary, lambda: self._transact(wanted, transaction, lead), wanted.disturbs)
        return Plan([step], version=versions.upstream(lead) if lead else None)

    def _transact(self, wanted: PackageSet, transaction: Transaction, lead: str | None) -> None:
        before, started = set(self.installed), time.time()
        if wanted.prepare:
            wanted.prepare()
        try:
            self.manager.install(transaction)
        except Refusal as failure:
            # Removing the package takes its build log with it.
            build_failure = dkms.compiler_errors(self.host, started)
            self.installed = self.manager.installed()
            ours = {*self._members(wanted, lead), *(set(self.installed) - before)}
            broken = sorted(name for name in ours if not self.installed[name].complete)
            if broken:
                self.manager.discard(broken)
            removed = (
                f"\nRemoved again, so that the package manager stays usable: {', '.join(broken)}" if broken else ""
            )
            raise Refusal(f"{build_failure or failure}{removed}") from None
        finally:
            self.installed = self.manager.installed()
            for step in self._hold(wanted, self.version_of(wanted.pinned) or wanted.previous or lead):
                step.apply()


def _not_in_system(name: str) -> str:
    is_headers = "headers" in name or "devel" in name
    fix = "Update the kernel, reboot, and run again" if is_headers else "Add a source that has it"
    return f"{name} is not in the host's own package sources. {fix}."
