"""apt and dpkg."""

from __future__ import annotations

import fcntl
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import apt_sources, files, versions
from .errors import Refusal
from .host import Host, wait_until
from .package_manager import Installed, PackageManager, Repository, Transaction

LOCK_SECONDS = 600
DPKG_LOCK = "/var/lib/dpkg/lock-frontend"
SOURCES = "/etc/apt/sources.list.d"
KEEP_FILES = ["--force-confdef", "--force-confold"]


class Apt(PackageManager):
    def installed(self) -> dict[str, Installed]:
        listing = self.host.run("dpkg-query", "--show", "--showformat=${Package} ${Version} ${Status}\n")
        rows = (line.split(" ") for line in listing.splitlines())
        return {
            name: Installed(version, want == "hold", status in ("installed", "triggers-pending", "triggers-awaited"))
            for name, version, want, _flag, status in rows
            if status not in ("not-installed", "config-files")
        }

    def offers(self, repository: Repository | None, names: Sequence[str]) -> dict[str, list[str]]:
        if not repository:
            known = self._versions(["-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="], names)
            if all(known.values()):
                return known
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)  # apt downloads as its own user.
            Path(folder, "lists/partial").mkdir(parents=True)
            settings = {"Dir::State::Lists": f"{folder}/lists", "Dir::Cache": folder, "Acquire::Languages": "none"}
            if repository:
                entry = f"{folder}/entry.sources"
                self._write_entry(Host(), repository, folder, entry)
                settings.update({"Dir::Etc::SourceList": entry, "Dir::Etc::SourceParts": "-"})
            # The host's update hooks write outside our folder.
            hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
            Path(folder, "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
            options = ["-c", f"{folder}/apt.conf", *(f"-o{key}={value}" for key, value in settings.items())]
            status, _output, errors = self.host.execute(["apt-get", *options, "update", "--error-on=any"])
            found = self._versions(options, names)
        if status and (repository or not any(found.values())):
            raise self.unreadable(repository, errors)
        return found

    def _versions(self, options: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {name: [] for name in names}
        for line in self.host.ask("apt-cache", *options, "madison", *names).splitlines():
            name, version, index = (part.strip() for part in line.split("|"))
            if name in found and index.endswith("Packages"):
                found[name].append(version)
        return found

    def entry_path(self, repository: Repository) -> str:
        return f"{SOURCES}/gpufleet-{repository.name}.sources"

    def _others(self, repository: Repository) -> list[str]:
        """The other files that have an entry for this repository."""
        paths = ["/etc/apt/sources.list", *self.host.glob(f"{SOURCES}/*.list"), *self.host.glob(f"{SOURCES}/*.sources")]
        texts = {path: self.host.peek(path) for path in paths if path != self.entry_path(repository)}
        return [path for path, text in texts.items() if apt_sources.without(repository.url, path, text) != text]

    def add(self, repository: Repository) -> None:
        """An entry that the host already has is used instead, since apt refuses two with different keys."""
        if self._others(repository):
            self.host.remove(self.entry_path(repository))
        else:
            self._write_entry(self.host, repository, "/etc/apt/keyrings", self.entry_path(repository))

    def _write_entry(self, disk: Host, repository: Repository, keys: str, entry: str) -> None:
        key = self.fetch_key(repository)
        keyring = f"{keys}/gpufleet-{repository.name}.{'asc' if b'-----BEGIN PGP' in key else 'gpg'}"
        disk.write(keyring, key)
        fields = {"Types": "deb", "URIs": repository.url, "Suites": repository.suite}
        fields.update({"Components": repository.component, "Signed-By": keyring})
        disk.write(entry, files.HEADER + "".join(f"{name}: {value}\n" for name, value in fields.items() if value))

    def _update(self) -> str:
        """Returns apt's complaints. They stop nothing, because a source that is down may not be one that we need."""
        errors = ""

        def attempt() -> bool:
            nonlocal errors
            errors = self.host.execute(["apt-get", "update"])[2]
            return "Could not get lock" not in errors

        wait_until(attempt, LOCK_SECONDS, 1)
        return errors

    def _refresh(self, repositories: Sequence[Repository]) -> None:
        for repository in repositories:
            self.add(repository)
        errors = self._update()
        # Their entry has a key that was rotated, or disagrees with another of theirs. Ours is known to work.
        broken = [one for one in repositories if re.search(rf"(?m)^[EW]: .*{apt_sources.pattern(one.url)}", errors)]
        for repository in broken:
            for path in self._others(repository):
                for step in files.edit_file(self.host, path, apt_sources.remover(repository.url, path)):
                    step.apply()
            self.add(repository)
        if broken:
            self._update()

    def _await_dpkg(self) -> None:
        def is_free() -> bool:
            with self.host.path(DPKG_LOCK).open("a") as lock:
                try:
                    fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except OSError:
                    return False
                return True

        if not wait_until(is_free, LOCK_SECONDS, 0.5):
            raise Refusal(f"Another program has held {DPKG_LOCK} for {LOCK_SECONDS} s. Let it finish, and run again.")

    def install(self, transaction: Transaction) -> None:
        self._await_dpkg()
        self._refresh(transaction.repositories)
        self.release(transaction.release)
        pinned = {name: version for name, version in transaction.packages.items() if version}
        if transaction.pin_pattern and pinned:
            self._pin(transaction, next(iter(pinned.values())))
        options = [f"-oDPkg::Lock::Timeout={LOCK_SECONDS}", *(f"-oDpkg::Options::={flag}" for flag in KEEP_FILES)]
        options += [
            "--no-install-recommends",
            "--allow-downgrades",
            *([] if transaction.may_replace else ["--no-remove"]),
        ]
        wanted = [f"{name}={pinned[name]}" if name in pinned else name for name in transaction.packages]
        wanted += [f"{name}-" for name in transaction.remove]
        commands = []
        if self.host.glob("/var/lib/dpkg/updates/*") or not all(one.complete for one in self.installed().values()):
            # What still fails here may be just what this transaction replaces.
            commands.append(["sh", "-c", 'dpkg "$@" --configure -a || true', "sh", *KEEP_FILES])
            options.append("--fix-broken")
        commands += [["apt-get", "install", "--yes", "--quiet", *options, *wanted]]
        if pinned:
            commands.append(["apt-mark", "hold", *pinned])
        self.run_job(transaction, commands, DEBIAN_FRONTEND="noninteractive", NEEDRESTART_SUSPEND="1")

    def _pin(self, transaction: Transaction, version: str) -> None:
        """Without this apt takes the newest of each dependency, and then cannot satisfy an older driver."""
        stanzas = [
            f"\nPackage: {transaction.pin_pattern}\nPin: version {pin}\nPin-Priority: {priority}\n"
            for pin, priority in ((version, 1010), (f"{versions.upstream(version)}-*", 1009))
        ]
        self.host.write(f"/etc/apt/preferences.d/gpufleet-{transaction.name}", files.HEADER + "".join(stanzas))

    def hold(self, names: Sequence[str]) -> None:
        self._await_dpkg()
        self.host.run("apt-mark", "hold", *names)

    def release(self, names: Sequence[str]) -> None:
        if names:
            self._await_dpkg()
            self.host.run("apt-mark", "unhold", *names)

    def discard(self, names: Sequence[str]) -> None:
        # Unlike apt, dpkg never takes a working package along.
        self.host.execute(["dpkg", "--force-hold", "--remove", *names])
