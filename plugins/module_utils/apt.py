"""apt and dpkg."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import Refusal, tail
from .files import HEADER
from .host import Host, wait_until

LOCK_SECONDS = 600
QUIET = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")


@dataclass(frozen=True)
class Repository:
    name: str
    url: str
    key_url: str
    suite: str = "./"
    component: str = ""


@dataclass(frozen=True)
class Installed:
    version: str
    held: bool
    complete: bool


class Apt:
    def __init__(self, host: Host) -> None:
        self.host = host

    def installed(self) -> dict[str, Installed]:
        listing = self.host.run("dpkg-query", "--show", "--showformat=${Package} ${Version} ${Status}\n")
        rows = (line.split(" ") for line in listing.splitlines())
        return {
            name: Installed(version, want == "hold", status in ("installed", "triggers-pending", "triggers-awaited"))
            for name, version, want, _flag, status in rows
            if status not in ("not-installed", "config-files")
        }

    def offers(self, repository: Repository | None, names: Sequence[str]) -> dict[str, list[str]]:
        """The versions on offer in one repository, or in the host's own. Changes nothing on the host."""
        if not repository:
            known = self._versions(["-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="], names)
            if all(known.values()):
                return known
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)  # apt downloads as its own user.
            Path(folder, "lists/partial").mkdir(parents=True)
            settings = {"Dir::State::Lists": f"{folder}/lists", "Dir::Cache": folder, "Acquire::Languages": "none"}
            if repository:
                entry = self._add(Host("/"), repository, folder, folder)
                settings.update({"Dir::Etc::SourceList": entry, "Dir::Etc::SourceParts": "-"})
            # The host's update hooks write outside our folder.
            hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
            Path(folder, "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
            options = ["-c", f"{folder}/apt.conf", *(f"-o{key}={value}" for key, value in settings.items())]
            status, _output, errors = self.host.execute(["apt-get", *options, "update", "--error-on=any"])
            found = self._versions(options, names)
        if status and (repository or not all(found.values())):
            where = f"{repository.url}. Check {repository.name}_repository" if repository else "the host's own sources"
            raise Refusal(f"apt cannot read {where}:\n{tail(errors, 3)}")
        return found

    def _versions(self, options: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {name: [] for name in names}
        for line in self.host.ask("apt-cache", *options, "madison", *names).splitlines():
            name, version, index = (part.strip() for part in line.split("|"))
            if name in found and index.endswith("Packages"):
                found[name].append(version)
        return found

    def is_outdated(self, repository: Repository) -> bool:
        entry = self.host.read(f"/etc/apt/sources.list.d/gpufleet-{repository.name}.sources")
        return entry is not None and f"URIs: {repository.url}\n" not in entry

    def add(self, repository: Repository) -> None:
        """Leaves an entry that the host already has alone, since apt refuses two with different keys."""
        ours = f"/etc/apt/sources.list.d/gpufleet-{repository.name}.sources"
        lists = ["/etc/apt/sources.list", *self.host.glob("/etc/apt/sources.list.d/*")]
        address = re.escape(repository.url.partition("://")[2]).replace("amd64", r"(amd64|\$\(ARCH\))")
        others = [path for path in lists if path != ours and path.endswith((".list", ".sources"))]
        if any(re.search(rf"^[^#\n]*://{address}/?(\s|$)", self.host.peek(path), re.MULTILINE) for path in others):
            self.host.remove(ours)
        else:
            self._add(self.host, repository, "/etc/apt/keyrings", "/etc/apt/sources.list.d")

    def _add(self, disk: Host, repository: Repository, keys: str, sources: str) -> str:
        try:
            key = self.host.download(repository.key_url)
        except OSError as error:
            raise Refusal(
                f"Cannot fetch the signing key {repository.key_url}: {error}. "
                f"Check {repository.name}_version, {repository.name}_repository and {repository.name}_key_url."
            ) from None
        keyring = f"{keys}/gpufleet-{repository.name}.{'asc' if b'-----BEGIN PGP' in key else 'gpg'}"
        disk.write(keyring, key)
        fields = {"Types": "deb", "URIs": repository.url, "Suites": repository.suite}
        fields.update({"Components": repository.component, "Signed-By": keyring})
        entry = f"{sources}/gpufleet-{repository.name}.sources"
        disk.write(entry, HEADER + "".join(f"{name}: {value}\n" for name, value in fields.items() if value))
        return entry

    def pin(self, name: str, pattern: str, versions: Sequence[str]) -> None:
        """Without this apt takes the newest of each dependency, and then cannot satisfy an older driver."""
        stanzas = [
            f"\nPackage: {pattern}\nPin: version {version}\nPin-Priority: {1010 - rank}\n"
            for rank, version in enumerate(versions)
        ]
        self.host.write(f"/etc/apt/preferences.d/gpufleet-{name}", HEADER + "".join(stanzas))

    def install(self, name: str, packages: Mapping[str, str | None], release: Sequence[str], *, replace: bool) -> None:
        """One job: finish what was interrupted, install, and hold what has a version."""
        keep_files = ["--force-confdef", "--force-confold"]
        options = [f"-oDPkg::Lock::Timeout={LOCK_SECONDS}", *(f"-oDpkg::Options::={flag}" for flag in keep_files)]
        options += ["--no-install-recommends", "--allow-downgrades", *["--no-remove"] * (not replace)]
        pinned = [package for package, version in packages.items() if version]
        wanted = [f"{package}={version}" if version else package for package, version in packages.items()]
        commands = [["dpkg", *keep_files, "--configure", "-a"]] if self.host.glob("/var/lib/dpkg/updates/*") else []
        commands += [["apt-mark", "unhold", *release]] if release else []
        commands += [["apt-get", "install", "--yes", "--quiet", *options, *wanted]]
        commands += [["apt-mark", "hold", *pinned]] if pinned else []
        # Only a held lock is waited for: another source that is down must not stop us, and the install tells of ours.
        wait_until(lambda: "Could not get lock" not in self.host.execute(["apt-get", "update"])[2], LOCK_SECONDS, 2)
        proxy = {key: os.environ[key] for key in PROXY_VARIABLES if key in os.environ}
        self.host.run_job(f"install-{name}", commands, {**QUIET, **proxy})

    def hold(self, names: Sequence[str]) -> None:
        self.host.run("apt-mark", "hold", *names)
