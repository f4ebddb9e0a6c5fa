"""An RKE2 release's files, from a mirror or from a folder, checked against its list of checksums."""

from __future__ import annotations

import fnmatch
import os
import re
import shutil
from dataclasses import dataclass
from typing import BinaryIO
from urllib.parse import quote

from . import catalog
from .errors import Refusal
from .host import Host

STAGING = "/var/cache/gpufleet/rke2"
PREFIX = "/usr/local"
IMAGES = "/var/lib/rancher/rke2/agent/images"


def installed_version(host: Host) -> str | None:
    found = re.match(r"rke2 version (\S+)", host.ask("rke2", "--version"))
    return found[1] if found else None


@dataclass(frozen=True)
class Release:
    version: str
    downloads: str
    # Whether the files have been, or will be, copied into STAGING.
    staged: bool

    def _architecture(self, host: Host) -> str:
        return catalog.ARCHITECTURES[host.system["architecture"]]["deb_arch"]

    def _open(self, host: Host, name: str) -> BinaryIO:
        url = f"{self.downloads.rstrip('/')}/{quote(self.version)}/{name}"
        try:
            return host.path(f"{STAGING}/{name}").open("rb") if self.staged else host.open(url)
        except OSError as error:
            if self.staged:
                raise Refusal(f"rke2_artifacts lacks {name}. Put that of {self.version} there.") from None
            raise Refusal(f"Cannot fetch {url}: {error}. Check rke2_downloads, or set rke2_artifacts.") from None

    def checksums(self, host: Host) -> dict[str, str]:
        with self._open(host, f"sha256sum-{self._architecture(host)}.txt") as listing:
            rows = re.findall(r"(?m)^([0-9a-f]{64})\s+\*?(\S+)", listing.read().decode("utf-8-sig", "replace"))
        return {name: checksum for checksum, name in rows}

    def install(self, host: Host) -> None:
        architecture, checksums = self._architecture(host), self.checksums(host)
        program = f"rke2.linux-{architecture}.tar.gz"
        staged = [os.path.basename(path) for path in host.glob(f"{STAGING}/*")] if self.staged else []
        images = fnmatch.filter(staged, f"rke2-images*.linux-{architecture}.tar*")
        if not self.staged:
            host.path(STAGING).mkdir(parents=True, exist_ok=True)
            with self._open(host, program) as source, host.path(f"{STAGING}/{program}").open("wb") as copy:
                shutil.copyfileobj(source, copy)
        for name in [program, *images]:
            if self._checksum(host, name) != checksums.get(name):
                raise Refusal(f"{name} does not have the checksum that its release lists. Fetch both again.")
        unpacked = f"{STAGING}/unpacked"
        host.path(unpacked).mkdir(exist_ok=True)
        host.run("tar", "--extract", "--no-same-owner", f"--file={STAGING}/{program}", f"--directory={unpacked}")
        if f" {self.version} " not in host.run(f"{unpacked}/bin/rke2", "--version"):
            raise Refusal(f"{program} is not RKE2 {self.version}, which the servers run. Put that in rke2_artifacts.")
        # The program comes last, since having it means that the rest is there.
        commands = [["mkdir", "-p", IMAGES], *(["mv", f"{STAGING}/{name}", IMAGES] for name in images)]
        commands += [["mv", f"{unpacked}/bin/rke2", STAGING], ["cp", "--recursive", f"{unpacked}/.", PREFIX]]
        commands += [
            ["systemctl", "daemon-reload"],
            ["install", f"{STAGING}/rke2", f"{PREFIX}/bin/"],
            ["rm", "-r", STAGING],
        ]
        host.run_job("rke2-install", commands, {})

    def _checksum(self, host: Host, name: str) -> str | None:
        path = f"{STAGING}/{name}"
        return host.run("sha256sum", path).split()[0] if host.exists(path) else None
