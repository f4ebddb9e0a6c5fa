"""Signed apt repositories, laid out as the vendors' are, from `packages.yml`."""

import os
import shutil
import tempfile
from pathlib import Path

import yaml

from ..layout import SOURCE, run, write
from .cache import cached

DEFINITIONS = SOURCE / "packages.yml"


def build(debian, programs):
    def make(folder):
        kernel = os.uname().release
        words = {"@DEBIAN@": str(debian), "@PROGRAMS@": str(programs / "main/bin"), "@KERNEL@": kernel}
        text = DEFINITIONS.read_text()
        for word, value in words.items():
            text = text.replace(word, value)
        with tempfile.TemporaryDirectory() as keyring:
            gpg = ("gpg", "--homedir", keyring, "--batch", "--yes")
            for repository in yaml.safe_load(text):
                _publish(folder, repository, gpg)
            run("gpgconf", "--homedir", keyring, "--kill", "gpg-agent")

    return cached("apt", [Path(__file__), DEFINITIONS, str(debian), str(programs), os.uname().release], make)


def _publish(folder, repository, gpg):
    base = folder / repository["path"]
    (base / "pool").mkdir(parents=True)
    for package in repository["packages"]:
        for version in package.get("versions") or repository["versions"]:
            _build_package(base / "pool", package, version)
    for real in Path(repository["real"]).glob("*.deb") if "real" in repository else []:
        shutil.copy(real, base / "pool" / real.name.replace("%", "_"))

    suite = repository.get("suite")
    release = base / "dists" / suite if suite else base
    index = release / repository["component"] / "binary-amd64" if suite else base
    write(index / "Packages", run("apt-ftparchive", "packages", "pool", cwd=base))
    fields = {"Codename": suite, "Components": repository["component"], "Architectures": "amd64"} if suite else {}
    options = [f"-oAPT::FTPArchive::Release::{name}={value}" for name, value in fields.items()]
    summary = run("apt-ftparchive", *options, "release", ".", cwd=release)

    # A key of its own, so that a repository signed by the wrong one fails.
    signer = f"<{repository['path'].replace('/', '.')}@lab.invalid>"
    run(*gpg, "--passphrase", "", "--quick-generate-key", signer, "ed25519", "sign", "never")
    run(*gpg, "--local-user", signer, "--clearsign", "--output", release / "InRelease", input=summary)
    key = folder / repository["key"]
    key.parent.mkdir(parents=True, exist_ok=True)
    run(*gpg, *([] if key.suffix == ".gpg" else ["--armor"]), "--output", key, "--export", signer)


def _build_package(pool, package, version):
    def fill(text):
        return text.replace("@VERSION@", version).replace("@UPSTREAM@", version.split("-")[0])

    with tempfile.TemporaryDirectory(dir=pool) as name:
        tree = Path(name)
        tree.chmod(0o755)
        control = {
            "Package": package["name"],
            "Version": version,
            "Architecture": "amd64",
            "Maintainer": "lab <lab@lab.invalid>",
            "Description": "stand-in",
            **package.get("control", {}),
        }
        write(tree / "DEBIAN/control", fill("".join(f"{field}: {value}\n" for field, value in control.items())))
        files = package.get("files", {})
        for path, text in files.items():
            write(tree / path, fill(text), 0o755 if text.startswith("#!") else 0o644)
        write(tree / "DEBIAN/conffiles", "".join(f"/{path}\n" for path in files if path.startswith("etc/")))
        for path, source in package.get("copies", {}).items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            run("cp", "--archive", "--no-target-directory", source, tree / path)
        if "postinst" in package:
            write(tree / "DEBIAN/postinst", f"#!/bin/sh\nset -e\n{fill(package['postinst'])}\n", 0o755)
        run("dpkg-deb", "-Znone", "--root-owner-group", "--build", tree, pool / f"{package['name']}_{version}.deb")
