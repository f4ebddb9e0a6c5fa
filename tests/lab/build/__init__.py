"""Builds everything that the lab serves or boots."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from . import charts, images, packages, programs, rootfs


@dataclass(frozen=True)
class Artifacts:
    programs: Path
    root: Path
    packages: Path
    images: Path
    charts: Path
    kernel_roots: dict = field(default_factory=dict)


def build():
    programs.install_system_packages()
    with ThreadPoolExecutor() as pool:
        fetching = pool.submit(programs.fetch)
        old_docker = pool.submit(rootfs.build_old_docker)
        debian = rootfs.build()
        binaries = fetching.result()
        apt = pool.submit(packages.build, debian, binaries, old_docker.result())
        registry = pool.submit(images.build, debian, binaries)
        return Artifacts(binaries, debian / "root", apt.result(), registry.result(), charts.build(binaries))
