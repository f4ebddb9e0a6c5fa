"""The seam through which host-side code touches files, commands and the network."""

from __future__ import annotations

import fcntl
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from .errors import JobFailed, Refusal, tail

MAX_CONFIG_BYTES = 256 * 1024
JOB_LOCK = "/run/gpufleet/job.lock"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Host:
    def __init__(self, root: str = "/") -> None:
        self.root = Path(root)

    def path(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def exists(self, path: str) -> bool:
        return os.path.exists(self.path(path))

    def glob(self, pattern: str) -> list[str]:
        return sorted(f"/{found.relative_to(self.root)}" for found in self.root.glob(pattern.lstrip("/")))

    def peek(self, path: str) -> str:
        """A kernel file or a marker: empty if it cannot be read, as many sysfs files cannot."""
        try:
            return self.path(path).read_text(errors="replace").strip()
        except OSError:
            return ""

    def read(self, path: str, limit: int = MAX_CONFIG_BYTES, *, verbatim: bool = False) -> str | None:
        """A file that we may write back, or None if there is none. `verbatim` keeps its BOM and line ends."""
        try:
            if self.path(path).stat().st_size > limit:
                raise Refusal(f"{path} is larger than {limit // 1024} KiB. Shorten it.")
            file = self.path(path)
            return file.read_bytes().decode() if verbatim else file.read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            return None
        except UnicodeDecodeError as error:
            raise Refusal(f"{path} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
        except OSError as error:
            raise Refusal(f"Cannot read {path}: {error.strerror}.") from None

    def write(self, path: str, content: str | bytes, mode: int = 0o644) -> None:
        """Writes atomically, through links. A file that exists keeps its owner, mode and labels."""
        target = self.path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        if target.exists() and not _can_own(target.stat()):
            # Only root could give a new file that owner.
            target.write_bytes(data)
            return
        handle, draft = tempfile.mkstemp(dir=target.parent, prefix=".gpufleet-")
        try:
            with os.fdopen(handle, "wb") as file:
                if target.exists():
                    os.chown(draft, target.stat().st_uid, target.stat().st_gid)
                    shutil.copystat(target, draft)
                else:
                    os.chmod(draft, mode)
                file.write(data)
                file.flush()
                os.fsync(handle)
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)

    def back_up(self, path: str) -> str | None:
        if not self.exists(path):
            return None
        backup = f"{path}.gpufleet-{time.strftime('%Y%m%dT%H%M%S')}~"
        while self.exists(backup):
            backup += "~"
        self.write(backup, self.path(path).read_bytes(), 0o600)
        return backup

    def remove(self, path: str) -> None:
        self.path(path).unlink(missing_ok=True)

    def execute(self, command: Sequence[str], timeout: float | None = None) -> tuple[int, str, str]:
        environment = {**os.environ, "LC_ALL": "C", "PATH": SYSTEM_PATH}
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                env=environment,
                start_new_session=True,
            )
        except FileNotFoundError:
            return 127, "", f"{command[0]} is not installed"
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            # It is not waited for: one that hangs in a driver outlives any signal.
            os.killpg(process.pid, signal.SIGKILL)
            return 124, "", f"{command[0]} did not answer within {timeout} s"
        return process.returncode, output, errors

    def has_program(self, name: str) -> bool:
        return any(self.exists(f"{folder}/{name}") for folder in SYSTEM_PATH.split(":"))

    def run(self, *command: str) -> str:
        status, output, errors = self.execute(command)
        if status:
            raise Refusal(f"`{shlex.join(command)}` failed:\n{tail(output + errors)}")
        return output

    def ask(self, *command: str) -> str:
        """A command's output, or nothing if it fails."""
        status, output, _errors = self.execute(command, timeout=60)
        return "" if status else output.strip()

    def run_job(self, name: str, commands: Sequence[Sequence[str]], environment: Mapping[str, str]) -> None:
        """Runs commands under systemd, so that they finish even if SSH or the controller goes away."""
        unique_name = f"{name}-{uuid.uuid4().hex[:8]}"
        script = f"/run/gpufleet/{unique_name}.sh"
        log = f"/var/log/gpufleet/{name}.log"
        lines = [f"exec >{log} 2>&1", f"rm {script}", "cd /", f"export LC_ALL=C PATH={SYSTEM_PATH}"]
        lines += [f"export {key}={shlex.quote(value)}" for key, value in environment.items()]
        self.write(script, "\n".join([*lines, *map(shlex.join, commands), ""]), 0o600)
        self.write(log, "", 0o600)
        # A scope, since CentOS 7's systemd cannot wait for a service.
        unit = ["systemd-run", "--quiet", "--scope", f"--unit=gpufleet-{unique_name}"]
        status, _output, errors = self.execute([*unit, "flock", "--close", JOB_LOCK, "sh", "-e", script])
        if status:
            raise JobFailed(status, f"{name} failed. The end of {log}:\n{tail(self.peek(log) or errors)}")

    def await_jobs(self) -> None:
        """Waits for a job that a killed run left going."""
        if os.access(self.path(JOB_LOCK), os.R_OK):
            with self.path(JOB_LOCK).open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH)

    def open(self, url: str) -> BinaryIO:
        # Importing it takes a tenth of a module's run, and an unchanged run never downloads.
        from ansible.module_utils.urls import Request, get_ca_certs

        from . import tls

        context = tls.client_context()
        # Ansible also knows where each system keeps its CAs, which a private Python does not.
        if system_authorities := get_ca_certs()[0]:
            context.load_verify_locations(cadata=system_authorities)
        response: BinaryIO = Request(timeout=30, context=context).open("GET", url)
        return response

    def download(self, url: str) -> bytes:
        with self.open(url) as response:
            return response.read()

    @cached_property
    def scratch(self) -> Path:
        """A temporary folder that goes when the module ends."""
        folder = Path(tempfile.mkdtemp(prefix="gpufleet-"))
        folder.chmod(0o755)  # apt downloads as its own user.
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    @cached_property
    def kernel(self) -> str:
        return self.peek("/proc/sys/kernel/osrelease")

    @cached_property
    def system(self) -> dict[str, str]:
        release = dict(re.findall(r"""^(\w+)=["']?([^"'\n]*)""", self.peek("/etc/os-release"), re.MULTILINE))
        return {
            "id": release.get("ID", ""),
            "version": release.get("VERSION_ID", ""),
            "codename": release.get("VERSION_CODENAME", ""),
            "architecture": os.uname().machine,
        }


def _can_own(file: os.stat_result) -> bool:
    return os.geteuid() == 0 or (file.st_uid == os.geteuid() and file.st_gid in (os.getegid(), *os.getgroups()))


def wait_until(condition: Callable[[], object], seconds: float, interval: float = 0.2) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(interval)
    return True
