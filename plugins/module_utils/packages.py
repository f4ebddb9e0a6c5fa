"""The package layer of all roles: which versions to install, and keeping them there."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from . import catalog, versions
from .apt import Apt, Repository
from .errors import Refusal
from .host import Host
from .steps import Disturbs, Plan, Step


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
    may_replace: bool = False
    # Package scripts reload systemd, so no install is harmless.
    disturbs: Disturbs = Disturbs.RESTART


def system_names(host: Host) -> dict[str, str]:
    system = host.system
    names = catalog.SYSTEMS.get((system["id"], system["version"]))
    architecture = catalog.ARCHITECTURES.get(system["architecture"])
    if not names or not architecture:
        supported = ", ".join(" ".join(known) for known in catalog.SYSTEMS)
        raise Refusal(
            f"{system['id']} {system['version']} on {system['architecture']} is not supported. "
            f"Use one of {supported}, on {' or '.join(catalog.ARCHITECTURES)}."
        )
    return {**system, **names, **architecture, "kernel": host.kernel}


class Packages:
    def __init__(self, host: Host) -> None:
        self.names = system_names(host)
        self.manager = Apt(host)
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

    def build_tools(self) -> list[str]:
        return [name.format(**self.names) for name in catalog.BUILD_PACKAGES]

    def repository(self, role: str, base: str, key_url: str | None, version: str | None) -> Repository:
        words = {**self.names, "version": version or "", "series": versions.series(version or "")}
        entry = {key: value.format(**words) for key, value in catalog.REPOSITORIES[role].items()}
        base = base.rstrip("/")
        url, key = f"{base}/{entry.pop('path')}", f"{base}/{entry.pop('key')}"
        return Repository(role, url, key_url or key, **entry)

    def plan(self, wanted: PackageSet) -> Plan:
        pinned = [name for name in wanted.pinned if not self.has([name], wanted.version)]
        vendor = [name for name in wanted.from_vendor if not self.has([name])]
        system = [name for name in wanted.from_system if not self.has([name])]
        if not (pinned or vendor or system):
            return self._keep(wanted)
        problems = []
        if system:
            offered = self.manager.offers(None, system)
            problems += [_not_in_system(name) for name in system if not offered[name]]
        exact: dict[str, str] = {}
        try:
            exact = self._resolve(wanted, vendor) if pinned or vendor else {}
        except Refusal as refusal:
            problems.append(str(refusal))
        if problems:
            raise Refusal("\n".join(problems))
        return self._install(wanted, exact, [*vendor, *system])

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
            raise Refusal(
                f"{name} {wanted.version or ''} is not in {where}, which has {', '.join(known) or 'no such package'}. "
                f"Set {wanted.role}_version to a version that it has, or check {wanted.role}_repository."
            )
        newest = max(common, key=versions.numbers)
        return {name: fitting[name][newest] for name in wanted.pinned}

    def _members(self, wanted: PackageSet, version: str | None) -> list[str]:
        named = [name for name in (*wanted.pinned, *wanted.from_vendor) if name in self.installed]
        return sorted({*named, *self.members(wanted.family, version)})

    def _hold(self, wanted: PackageSet, version: str | None) -> list[Step]:
        loose = [name for name in self._members(wanted, version) if not self.installed[name].held]
        return [Step(f"hold {', '.join(loose)}", lambda: self.manager.hold(loose))] if loose else []

    def _keep(self, wanted: PackageSet) -> Plan:
        version, repository = self.version_of(wanted.pinned) or wanted.version, wanted.repository
        steps = self._hold(wanted, version)
        if repository and self.manager.is_outdated(repository):
            steps.append(Step(f"use the repository {repository.url}", lambda: self.manager.add(repository)))
        return Plan(steps, version=versions.upstream(version) if version else None)

    def _install(self, wanted: PackageSet, exact: dict[str, str], unpinned: Sequence[str]) -> Plan:
        lead = next(iter(exact.values()), wanted.version)
        previous = self.version_of(wanted.pinned) or wanted.previous
        release = [name for name in self._members(wanted, previous) if self.installed[name].held]

        def install() -> None:
            if wanted.repository:
                self.manager.add(wanted.repository)
            if wanted.pin_pattern and lead:
                self.manager.pin(wanted.role, wanted.pin_pattern, [lead, f"{versions.upstream(lead)}-*"])
            try:
                packages = {**exact, **dict.fromkeys(unpinned)}
                self.manager.install(wanted.role, packages, release, replace=wanted.may_replace)
            finally:
                self.installed = self.manager.installed()
                for step in self._hold(wanted, self.version_of(wanted.pinned) or lead):
                    step.apply()

        listing = ", ".join([*(f"{name} {version}" for name, version in exact.items()), *unpinned])
        step = Step(f"install {listing}", install, wanted.disturbs)
        return Plan([step], version=versions.upstream(lead) if lead else None)


def _not_in_system(name: str) -> str:
    fix = "Boot a kernel whose headers they have" if "headers" in name else "Add a source that has it"
    return f"{name} is not in the host's own package sources. {fix}."
