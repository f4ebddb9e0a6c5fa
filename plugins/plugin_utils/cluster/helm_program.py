"""Finds or fetches Helm, and runs it."""

from __future__ import annotations

import io
import os
import platform
import shutil
import subprocess
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.errors import Refusal, tail
from ...module_utils.host import Host
from ..downloads import verified_download
from .api import scratch_folder

DOWNLOADS = "https://get.helm.sh"
VERSION = "v3.19.0"
CHECKSUMS = {
    "linux-amd64": "a7f81ce08007091b86d8bd696eb4d86b8d0f2e1b9f6c714be62f82f96a594496",
    "linux-arm64": "440cf7add0aee27ebc93fada965523c1dc2e0ab340d4348da2215737fc0d76ad",
}
MACHINES = {"x86_64": "amd64", "aarch64": "arm64"}


def locate(downloads: str, *, check_mode: bool) -> str:
    kept = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gpufleet", f"helm-{VERSION}")
    passing = Path(scratch_folder(), kept.name)
    found = shutil.which("helm") or next((str(path) for path in (kept, passing) if path.exists()), None)
    if found:
        return found
    system = f"{platform.system().lower()}-{MACHINES.get(platform.machine(), platform.machine())}"
    if system not in CHECKSUMS:
        raise Refusal(f"Helm is not on the controller's PATH, and is not fetched for {system}. Install Helm 3 or 4.")
    target = passing if check_mode else kept
    fetch(f"{downloads.rstrip('/')}/helm-{VERSION}-{system}.tar.gz", CHECKSUMS[system], f"{system}/helm", target)
    return str(target)


def fetch(url: str, checksum: str, member: str, target: Path) -> None:
    archive = verified_download(url, checksum, "Install Helm, or check gpufleet_helm_downloads.")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        program = files.extractfile(member)
        Host().write(str(target), program.read() if program else b"", 0o755)


@dataclass(frozen=True)
class Helm:
    program: str
    folder: str

    def __call__(self, *arguments: str, values: str = "", keep_open: Sequence[int] = ()) -> str:
        """Values go by standard input, so they reach neither the disk nor the process list."""
        private = {"HELM_CACHE_HOME": f"{self.folder}/cache", "HELM_REPOSITORY_CONFIG": f"{self.folder}/none.yaml"}
        done = subprocess.run(
            [self.program, *arguments],
            input=values,
            capture_output=True,
            text=True,
            env={**os.environ, **private, "KUBECACHEDIR": f"{self.folder}/kube", "HELM_DRIVER": "secret"},
            pass_fds=keep_open,
            check=False,
        )
        if done.returncode:
            raise Refusal(f"helm {arguments[0]} failed: {tail(done.stderr, 8)}")
        return done.stdout

    def is_version_4(self) -> bool:
        return not self("version", "--short").startswith("v3.")
