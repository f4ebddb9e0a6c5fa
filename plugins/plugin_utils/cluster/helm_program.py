"""Finds or fetches Helm, and runs it."""

import io
import json
import os
import platform
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from ...module_utils.errors import Refusal, tail
from ...module_utils.host import Host
from ...module_utils.registries import Registry, checked, logins
from ..downloads import verified_download
from ..secrecy import scrubbed
from .api import scratch_folder

DOWNLOADS = "https://get.helm.sh"
VERSION = "v3.19.0"
CHECKSUMS = {
    "linux-amd64": "a7f81ce08007091b86d8bd696eb4d86b8d0f2e1b9f6c714be62f82f96a594496",
    "linux-arm64": "440cf7add0aee27ebc93fada965523c1dc2e0ab340d4348da2215737fc0d76ad",
}
MACHINES = {"x86_64": "amd64", "aarch64": "arm64"}
SYSTEM = f"{platform.system().lower()}-{MACHINES.get(platform.machine(), platform.machine())}"


def locate(downloads: str, *, check_mode: bool) -> str:
    kept = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gpufleet", f"helm-{VERSION}")
    passing = Path(scratch_folder(), kept.name)
    found = shutil.which("helm") or next((str(path) for path in (kept, passing) if path.exists()), None)
    if found:
        return found
    target, (name, checksum) = passing if check_mode else kept, archive()
    fetch(f"{downloads.rstrip('/')}/{name}", checksum, f"{SYSTEM}/helm", target)
    return str(target)


def archive() -> tuple[str, str]:
    """Its name and its checksum, for this controller."""
    if SYSTEM not in CHECKSUMS:
        raise Refusal(f"Helm is not on the controller's PATH, and is not fetched for {SYSTEM}. Install Helm 3 or 4.")
    return f"helm-{VERSION}-{SYSTEM}.tar.gz", CHECKSUMS[SYSTEM]


def fetch(url: str, checksum: str, member: str, target: Path) -> None:
    content = verified_download(url, checksum, "Install Helm, or check gpufleet_helm_downloads.")
    with tarfile.open(fileobj=io.BytesIO(content)) as files:
        program = files.extractfile(member)
        Host().write(str(target), program.read() if program else b"", 0o755)


@dataclass(frozen=True)
class Helm:
    program: str
    folder: str
    registries: Sequence[Registry] = ()

    def pull(self, repository: str | None, chart: str, version: str) -> str:
        """Returns the chart's file. Logins go by Helm's own files, and so stay off its command line."""
        reference = f"{repository.rstrip('/')}/{chart}" if repository else chart
        private = checked(self.registries).get(urlsplit(reference).netloc, {})
        folder = tempfile.mkdtemp(dir=self.folder)
        authority = f"{folder}/ca.crt" if "ca" in private else ""
        if authority:
            Host().write(authority, private["ca"])
        if not reference.startswith("oci://"):
            login = {key: private[key] for key in ("username", "password") if key in private}
            entry = {"name": "source", "url": repository, "caFile": authority, **login}
            Host().write(f"{self.folder}/repositories.yaml", json.dumps({"repositories": [entry]}), 0o600)
            self("repo", "update", *([] if self.is_version_4() else ["--fail-on-repo-update-fail"]))
            reference = f"source/{chart}"
        Host().write(f"{self.folder}/logins.json", json.dumps({"auths": logins(self.registries)}), 0o600)
        options = [f"--destination={folder}", *([f"--ca-file={authority}"] if authority else [])]
        if "username" in private:
            options.append(f"--registry-config={self.folder}/logins.json")
        # A registry's tags are exact, and some vendors start theirs with a v.
        for tag in [version, *([f"v{version}"] if reference.startswith("oci://") and version[0].isdigit() else [])]:
            try:
                self("pull", *options, f"--version={tag}", "--", reference)
                return str(next(Path(folder).glob("*.tgz")))
            except Refusal as failure:
                if "not found" not in str(failure):
                    raise
        raise Refusal(f"the chart {chart} {version} is not in {repository or 'its registry'}.")

    def __call__(self, *arguments: str, values: str = "", keep_open: Sequence[int] = ()) -> str:
        """Values go by standard input, so they reach neither the disk nor the process list."""
        private = {
            "HELM_CACHE_HOME": f"{self.folder}/cache",
            "HELM_REPOSITORY_CONFIG": f"{self.folder}/repositories.yaml",
        }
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
            raise Refusal(f"helm {arguments[0]} failed: {tail(scrubbed(done.stderr, json.loads(values or 'null')), 8)}")
        return done.stdout

    def is_version_4(self) -> bool:
        return not self("version", "--short").startswith("v3.")
