"""dnf and rpm."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence

from . import files
from .host import Host
from .package_manager import Installed, PackageManager, Repository, Transaction


def _locked_name(line: str) -> str:
    return line.strip().rsplit("-", 2)[0].rpartition(":")[2]


def offers_in(rows: Sequence[Sequence[str]], names: Sequence[str]) -> dict[str, list[str]]:
    """Each row is a name, an epoch, a version with its release, and an architecture."""
    return {
        wanted: [
            f"{epoch}:{version}"
            for name, epoch, version, machine in rows
            if machine != "src" and wanted in (name, f"{name}-{version}.{machine}", f"{name}-{version}")
        ]
        for wanted in names
    }


class Dnf(PackageManager):
    locks = "/etc/dnf/plugins/versionlock.list"

    def lock_line(self, name: str, version: str) -> str:
        return f"{name}-{version}.*"

    def installed(self) -> dict[str, Installed]:
        listing = self.host.run("rpm", "--query", "--all", "--queryformat=%{NAME} %{EPOCHNUM}:%{VERSION}-%{RELEASE}\n")
        locks = set(self.host.peek(self.locks).split())
        rows = map(str.split, listing.splitlines())
        return {name: Installed(version, self.lock_line(name, version) in locks) for name, version in rows}

    def offers(self, repository: Repository | None, names: Sequence[str]) -> dict[str, list[str]]:
        with tempfile.TemporaryDirectory() as folder:
            settings = dict.fromkeys(("cachedir", "logdir", "persistdir"), folder)
            if repository:
                self._write_entry(Host(), repository, folder, f"{folder}/entry.repo")
                settings["reposdir"] = folder
            options = [f"--setopt={name}={value}" for name, value in settings.items()]
            options += [f"--repo=gpufleet-{repository.name}"] if repository else ["--setopt=*.skip_if_unavailable=1"]
            query = [
                "repoquery",
                "--disableplugin=versionlock",
                "--queryformat=%{name} %{epoch} %{version}-%{release} %{arch}",
            ]
            status, output, errors = self.host.execute(["dnf", "--quiet", "--assumeyes", *options, *query, *names])
        if status:
            raise self.unreadable(repository, errors)
        return offers_in([row for row in map(str.split, output.splitlines()) if len(row) == 4], names)

    def entry_path(self, repository: Repository) -> str:
        return f"/etc/yum.repos.d/gpufleet-{repository.name}.repo"

    def add(self, repository: Repository) -> None:
        self._write_entry(self.host, repository, "/etc/pki/rpm-gpg", self.entry_path(repository))

    def _write_entry(self, disk: Host, repository: Repository, keys: str, entry: str) -> None:
        key = f"{keys}/gpufleet-{repository.name}.asc"
        disk.write(key, self.fetch_key(repository))
        fields = {
            "name": f"{repository.name}, for gpufleet.cluster",
            "baseurl": repository.url,
            "gpgkey": f"file://{key}",
            "gpgcheck": int(repository.signs == "packages"),
            "repo_gpgcheck": int(repository.signs == "metadata"),
            "skip_if_unavailable": 0,
            # Ahead of an entry of the host's own for the same repository, whose key may be out of date.
            "cost": 900,
            # Exact versions take the place of NVIDIA's module streams, which EL 10 no longer has.
            "module_hotfixes": 1,
            **({"includepkgs": repository.only} if repository.only else {}),
        }
        body = "".join(f"{name}={value}\n" for name, value in fields.items())
        disk.write(entry, f"{files.HEADER}[gpufleet-{repository.name}]\n{body}")

    def install(self, transaction: Transaction) -> None:
        for repository in transaction.repositories:
            self.add(repository)
        self.release(transaction.release)
        wanted = [f"{name}-{version}" if version else name for name, version in transaction.packages.items()]
        options = ["--assumeyes", "--setopt=install_weak_deps=0", "--setopt=*.skip_if_unavailable=1"]
        options += [f"--setopt=gpufleet-{one.name}.metadata_expire=0" for one in transaction.repositories]
        # What is to be removed conflicts with its successor, so this removes it too.
        if transaction.may_replace:
            options.append("--allowerasing")
        self.run_job(transaction, [["dnf", *options, "install", *wanted]])

    def hold(self, names: Sequence[str]) -> None:
        installed = self.installed()
        self._lock({name: installed[name].version for name in names}, names)

    def release(self, names: Sequence[str]) -> None:
        self._lock({}, names)

    def _lock(self, versions: dict[str, str], release: Sequence[str]) -> None:
        lines = (self.host.read(self.locks) or "").splitlines()
        kept = [line for line in lines if _locked_name(line) not in release]
        kept += [self.lock_line(name, version) for name, version in versions.items()]
        if kept != lines:
            self.host.write(self.locks, "".join(f"{line}\n" for line in kept))

    def discard(self, names: Sequence[str]) -> None:
        self.host.execute(["rpm", "--erase", *names])
