"""The NVIDIA container toolkit's config."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils import versions
from .toml import TomlFile

MODE = ["nvidia-container-runtime", "mode"]
BY_MOUNT = ["accept-nvidia-visible-devices-as-volume-mounts"]


def edit(path: str, texts: Mapping[str, str], driver_version: str | None, driver_root: str | None) -> dict[str, str]:
    file = TomlFile(path, texts.get(path, ""))
    # CUDA images set NVIDIA_VISIBLE_DEVICES=all, which would give any pod every GPU.
    file.set(["accept-nvidia-visible-devices-envvar-when-unprivileged"], False)
    if versions.is_legacy_driver(driver_version):
        file.set(MODE, "legacy")
        # Without CDI this is how the device plugin names a pod's GPUs, and no image can.
        file.set(BY_MOUNT, True)
    elif file.get(BY_MOUNT):
        file.set(BY_MOUNT, False)
    if driver_root:
        file.set(["nvidia-container-cli", "root"], driver_root)
    return {path: file.text} if file.text != texts.get(path) else {}
