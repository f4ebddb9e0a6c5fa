"""CentOS 7's yum."""

from __future__ import annotations

import configparser
import re
import tempfile
from collections.abc import Sequence

from . import catalog, versions
from .dnf import Dnf, offers_in
from .errors import Refusal
from .host import Host
from .package_manager import Repository, Transaction

ENTRIES = "/etc/yum.repos.d"
DEAD_MIRRORS = r"://(mirrorlist|mirror)\.centos\.org/"
CENTOS_KEY = "file:///etc/pki/rpm-gpg/RPM-GPG-KEY-CentOS-7"


def parse_list(output: str) -> list[tuple[str, str, str, str]]:
    """The rows of `yum list`, which breaks a line wherever a column is too narrow."""
    found = re.findall(r"(?m)^(\S+)\.(\w+)\s+(?:(\d+):)?(\d\S*-\S+)\s+\S+ *$", output)
    return [(name, epoch or "0", version, machine) for name, machine, epoch, version in found]


class Yum(Dnf):
    locks = "/etc/yum/pluginconf.d/versionlock.list"

    def __init__(self, host: Host, vault: str) -> None:
        super().__init__(host)
        self.vault = vault.rstrip("/")

    def lock_line(self, name: str, version: str) -> str:
        epoch, _colon, rest = version.partition(":")
        return f"{epoch}:{name}-{rest}.*"

    def dead_repositories(self) -> list[str]:
        dead = []
        for path in self.host.glob(f"{ENTRIES}/*.repo"):
            entries = configparser.ConfigParser(interpolation=None, strict=False)
            try:
                entries.read_string(self.host.read(path) or "", path)
            except configparser.Error as error:
                raise Refusal(
                    f"{path} is not a yum repository file ({error.message.splitlines()[-1]}). Correct it."
                ) from None
            dead += [
                name
                for name, entry in entries.items()
                if re.search(DEAD_MIRRORS, entry.get("baseurl") or entry.get("mirrorlist", ""))
                and entry.get("enabled", "1").lower() not in ("0", "no", "false")
            ]
        return dead

    def _own_sources(self, disk: Host, folder: str) -> list[str]:
        """Options that put the vault in the place of dead repositories for one command, and edit none of the host's."""
        dead = self.dead_repositories()
        if not dead:
            return ["--setopt=*.skip_if_unavailable=1"]
        # Only its own release has the headers of an old kernel.
        releases = re.findall(r"\b7\.\d+\.\d{4}", self.host.peek("/etc/centos-release"))
        base = self.vault + ("/altarch" if self.host.system["architecture"] != "x86_64" else "")
        entries = [
            f"[gpufleet-vault-{release}-{part}]\nname=vault\nbaseurl={base}/{release}/{part}/$basearch\n"
            f"gpgcheck=1\ngpgkey={CENTOS_KEY}\n"
            for release in sorted({*releases, catalog.LAST_CENTOS_RELEASE})
            for part in ("os", "updates", "extras")
        ]
        disk.write(f"{folder}/vault.repo", "".join(entries))
        return [
            f"--setopt=reposdir={ENTRIES},{folder}",
            f"--disablerepo={','.join(dead)}",
            "--setopt=*.skip_if_unavailable=1",
        ]

    def offers(self, repository: Repository | None, names: Sequence[str]) -> dict[str, list[str]]:
        with tempfile.TemporaryDirectory() as folder:
            settings = {"cachedir": f"{folder}/cache", "persistdir": f"{folder}/state", "logfile": f"{folder}/log"}
            options = [f"--setopt={name}={value}" for name, value in settings.items()]
            if repository:
                self._write_entry(Host(), repository, folder, f"{folder}/entry.repo")
                options.append(f"--setopt=reposdir={folder}")
            else:
                options += self._own_sources(Host(), folder)
            query = ["--disableplugin=versionlock", "--showduplicates", "list", *names]
            status, output, errors = self.host.execute(["yum", "--quiet", "--assumeyes", *options, *query])
        if status and "No matching Packages" not in errors:
            raise self.unreadable(repository, errors)
        return offers_in(parse_list(output), names)

    def install(self, transaction: Transaction) -> None:
        for repository in transaction.repositories:
            self.add(repository)
        self.release(transaction.release)
        installed = self.installed()
        verbs: dict[str, list[str]] = {"downgrade": [], "install": []}
        for name, version in transaction.packages.items():
            older = version and name in installed and versions.order(version) < versions.order(installed[name].version)
            verbs["downgrade" if older else "install"].append(
                f"{name}-{version.partition(':')[2]}" if version else name
            )
        options = ["--assumeyes", "--setopt=skip_missing_names_on_install=0", "--setopt=obsoletes=0"]
        options += self._own_sources(self.host, "/run/gpufleet/yum")
        options += [f"--setopt=gpufleet-{one.name}.metadata_expire=0" for one in transaction.repositories]
        # `yum install` of an older version does nothing, and succeeds.
        steps = [["remove", *transaction.remove], *([verb, *names] for verb, names in verbs.items())]
        self.run_job(transaction, [["yum", *options, *step] for step in steps if step[1:]])
