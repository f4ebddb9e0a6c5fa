"""Helm is fetched once, and only if it is the file that we know."""

import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.cluster import helm_program

PROGRAM = b"#!/bin/sh\n"


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """A mirror's address and its archive, on a controller that has no Helm."""
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(helm_program, "scratch_folder", lambda: str(tmp_path / "run"))
    archive = tmp_path / helm_program.archive()[0]
    with tarfile.open(archive, "w:gz") as files:
        member = tarfile.TarInfo(f"{helm_program.SYSTEM}/helm")
        member.size = len(PROGRAM)
        files.addfile(member, io.BytesIO(PROGRAM))
    monkeypatch.setitem(helm_program.CHECKSUMS, helm_program.SYSTEM, hashlib.sha256(archive.read_bytes()).hexdigest())
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", archive
        server.shutdown()


@pytest.mark.parametrize("check_mode", [False, True])
def test_it_is_fetched_once_and_kept_only_by_a_real_run(downloads, tmp_path, check_mode):
    address, archive = downloads
    found = helm_program.locate(address, check_mode=check_mode)
    archive.unlink()
    assert helm_program.locate(address, check_mode=check_mode) == found
    assert (Path(found).read_bytes(), (tmp_path / "cache").exists()) == (PROGRAM, not check_mode)
    assert Path(found).stat().st_mode & 0o777 == 0o755


def test_another_file_is_refused(downloads, tmp_path):
    address, archive = downloads
    archive.write_bytes(b"another")
    with pytest.raises(Refusal, match="does not have the checksum"):
        helm_program.locate(address, check_mode=False)
    assert not (tmp_path / "cache").exists()


def test_a_controller_that_we_have_no_checksum_for_is_told_to_install_it(downloads, monkeypatch):
    monkeypatch.setattr(helm_program, "SYSTEM", "darwin-arm64")
    with pytest.raises(Refusal, match="Install Helm 3 or 4"):
        helm_program.locate(downloads[0], check_mode=False)
