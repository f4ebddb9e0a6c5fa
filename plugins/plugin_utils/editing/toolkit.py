"""The NVIDIA container toolkit's config."""

from __future__ import annotations

from collections.abc import Mapping

from .toml import TomlFile


def edit(path: str, texts: Mapping[str, str], driver_root: str | None) -> dict[str, str]:
    file = TomlFile(path, texts.get(path, ""))
    # CUDA images set NVIDIA_VISIBLE_DEVICES=all, which would give any pod every GPU.
    file.set(["accept-nvidia-visible-devices-envvar-when-unprivileged"], False)
    # A volume mount must not be a second way to ask.
    if file.get(["accept-nvidia-visible-devices-as-volume-mounts"]):
        file.set(["accept-nvidia-visible-devices-as-volume-mounts"], False)
    if driver_root:
        file.set(["nvidia-container-cli", "root"], driver_root)
    return {path: file.text} if file.text != texts.get(path) else {}
