"""Builds everything that the lab serves or boots."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from .. import real_parts
from ..layout import upstream_data
from . import charts, images, packages, programs, real_images, rootfs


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
    real = real_parts.load()
    with ThreadPoolExecutor() as pool:
        fetching = pool.submit(programs.fetch)
        old_docker = pool.submit(rootfs.build_old_docker)
        debian = rootfs.build()
        binaries = fetching.result()
        apt = pool.submit(packages.build, debian, binaries, old_docker.result(), real.packages)
        registry = pool.submit(images.build, debian, binaries)
        served = real_images.build(registry.result(), debian, binaries, real)
        return Artifacts(
            binaries, debian / "root", apt.result(), served, charts.build(binaries, real.charts, upstream_data())
        )
