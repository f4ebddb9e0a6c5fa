"""containerd's config: which file wins the CRI section, and what Kubernetes and GPUs need in it."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils import versions
from ...module_utils.errors import Refusal
from ..data import dig, merge
from .toml import TomlFile

NVIDIA_RUNTIME = "/usr/bin/nvidia-container-runtime"
RUNC_V2 = "io.containerd.runc.v2"
MARK = "gpufleet.cluster"
CRI_V2, CRI_RUNTIME, CRI_IMAGES = (
    "io.containerd.grpc.v1.cri",
    "io.containerd.cri.v1.runtime",
    "io.containerd.cri.v1.images",
)
CRI_NAMES = ("cri", CRI_V2, CRI_RUNTIME, CRI_IMAGES)
# By config version: the runtime plugin, the image plugin, and the sandbox image's key in the latter.
SCHEMAS = {
    1: ("cri", "cri", ["sandbox_image"]),
    2: (CRI_V2, CRI_V2, ["sandbox_image"]),
    3: (CRI_RUNTIME, CRI_IMAGES, ["pinned_images", "sandbox"]),
    4: (CRI_RUNTIME, CRI_IMAGES, ["pinned_images", "sandbox"]),
}


@dataclass(frozen=True)
class Wanted:
    nvidia_runtime: str = "keep"
    sandbox_image: str | None = None
    cni_bin_dir: str | None = None
    registry_mirrors: Mapping[str, Sequence[str]] | None = None


@dataclass
class Section:
    """One plugin's table: the file to edit, and the settings in force."""

    file: TomlFile
    plugin: str
    inherited: dict[str, Any] = field(default_factory=dict)

    def get(self, *keys: str, default: Any = None) -> Any:
        return dig(merge(self.inherited, self.file.get(["plugins", self.plugin], {})), keys, default)

    def set(self, keys: Sequence[str], value: Any) -> None:
        if self.get(*keys) != value:
            self.file.set(["plugins", self.plugin, *keys], value)


def edit(path: str, texts: Mapping[str, str], daemon_version: str | None, wanted: Wanted) -> dict[str, str]:
    """The new text of each file that has to change. `texts` has the config, its imports and the hosts.toml files."""
    chain = load_order(path, texts)
    _enable_cri(chain)
    winner = next((file for file in reversed(chain) if set(file.get(["plugins"], {})) & set(CRI_NAMES)), chain[0])
    version = _config_version(winner, chain)
    runtime_plugin, image_plugin, sandbox_key = SCHEMAS[version]
    # Before 2.0 an import replaces a plugin's whole table; since then it merges.
    merges = version >= 3 or versions.within(daemon_version or "1", "2..")
    earlier = chain[: chain.index(winner)] if merges else []
    runtime, images = (
        Section(winner, plugin, merge({}, *(file.get(["plugins", plugin], {}) for file in earlier)))
        for plugin in (runtime_plugin, image_plugin)
    )
    _use_systemd_cgroups(runtime)
    _set_nvidia_runtime(runtime, wanted.nvidia_runtime, [*earlier, winner])
    if wanted.sandbox_image:
        images.set(sandbox_key, wanted.sandbox_image)
    if wanted.cni_bin_dir:
        _add_cni_folder(runtime, wanted.cni_bin_dir)
    files = list(chain)
    if wanted.registry_mirrors is not None:
        files += _set_mirrors(images, f"{os.path.dirname(path)}/certs.d", texts, wanted.registry_mirrors)
    return {file.path: file.text for file in files if file.text != texts.get(file.path, "")}


def load_order(path: str, texts: Mapping[str, str]) -> list[TomlFile]:
    chain: list[TomlFile] = []
    waiting = [path]
    while waiting:
        name = waiting.pop(0)
        if all(file.path != name for file in chain):
            file = TomlFile(name, texts.get(name, ""))
            for key, kind in {"imports": list, "disabled_plugins": list, "plugins": dict, "version": int}.items():
                if not isinstance(file.get([key], kind()), kind):
                    raise Refusal(f"{name} gives {key} a value of the wrong type. Correct it; nothing was changed.")
            chain.append(file)
            for pattern in file.get(["imports"], []):
                glob = os.path.normpath(os.path.join(os.path.dirname(name), str(pattern)))
                waiting += [
                    found for found in sorted(fnmatch.filter(texts, glob)) if found.count("/") == glob.count("/")
                ]
    return chain


def _enable_cri(chain: Sequence[TomlFile]) -> None:
    for file in chain:
        disabled = file.get(["disabled_plugins"], [])
        if any(name in CRI_NAMES for name in disabled):
            file.set(["disabled_plugins"], [name for name in disabled if name not in CRI_NAMES])


def _config_version(winner: TomlFile, chain: Sequence[TomlFile]) -> int:
    version = winner.get(["version"])
    if version is None:
        names = [*winner.get(["plugins"], {}), *winner.get(["disabled_plugins"], [])]
        if any("." not in name for name in names):
            return 1
        version = chain[0].get(["version"]) or (3 if CRI_RUNTIME in names else 2)
        winner.set(["version"], version)
    if version not in SCHEMAS:
        raise Refusal(f"{winner.path} has config version {version}; only 1 to {max(SCHEMAS)} can be edited.")
    return int(version)


def _use_systemd_cgroups(cri: Section) -> None:
    # These belong to the v1 shim, and stop the CRI plugin or override the runtimes below.
    if cri.get("systemd_cgroup"):
        cri.set(["systemd_cgroup"], False)
    if cri.get("containerd", "default_runtime", "runtime_type") == "io.containerd.runtime.v1.linux":
        cri.set(["containerd", "default_runtime", "runtime_type"], "")
    runtimes = cri.get("containerd", "runtimes", default={})
    default = cri.get("containerd", "default_runtime_name") or "runc"
    for name in dict.fromkeys(["runc", *([default] if default in runtimes else [])]):
        if cri.get("containerd", "runtimes", name, "runtime_type") in (None, "", "io.containerd.runc.v1"):
            cri.set(["containerd", "runtimes", name, "runtime_type"], RUNC_V2)
        if cri.get("containerd", "runtimes", name, "runtime_type") == RUNC_V2:
            cri.set(["containerd", "runtimes", name, "options", "SystemdCgroup"], True)


def _set_nvidia_runtime(cri: Section, state: str, files: Sequence[TomlFile]) -> None:
    if state == "keep":
        return
    keys = ["containerd", "runtimes", "nvidia"]
    if state == "absent":
        for file in files:
            file.remove(["plugins", cri.plugin, *keys])
    else:
        if not cri.get(*keys):
            runc = cri.get("containerd", "runtimes", "runc")
            cri.set(keys, merge(runc, {"options": {"BinaryName": NVIDIA_RUNTIME}}))
        cri.set([*keys, "runtime_type"], cri.get(*keys, "runtime_type") or RUNC_V2)
        cri.set([*keys, "options", "BinaryName"], cri.get(*keys, "options", "BinaryName") or NVIDIA_RUNTIME)
        cri.set([*keys, "options", "SystemdCgroup"], True)
        cri.set(["enable_cdi"], True)
    if state == "default":
        cri.set(["containerd", "default_runtime_name"], "nvidia")
    elif cri.get("containerd", "default_runtime_name") == "nvidia":
        cri.set(["containerd", "default_runtime_name"], "runc")


def _add_cni_folder(cri: Section, folder: str) -> None:
    several = cri.get("cni", "bin_dirs")
    if several:
        cri.set(["cni", "bin_dirs"], list(dict.fromkeys([*several, folder])))
    else:
        # Written out even where it is upstream's default, since Debian builds containerd with another.
        cri.set(["cni", "bin_dir"], folder)


def check_mirrors(mirrors: Mapping[str, Any]) -> None:
    for registry, urls in mirrors.items():
        if not re.fullmatch(r"_default|[a-z0-9][a-z0-9.-]*(:\d+)?", registry):
            raise Refusal(f"{registry!r} in containerd_registry_mirrors is not a registry. Write it like nvcr.io.")
        if not isinstance(urls, list) or not all(re.fullmatch(r"https?://[^\s@\"\\]+", str(url)) for url in urls):
            raise Refusal(
                f"containerd_registry_mirrors needs a list of URLs without passwords for {registry}. "
                'Write it like ["https://mirror.example.com"].'
            )


def _set_mirrors(
    images: Section, default_folder: str, texts: Mapping[str, str], mirrors: Mapping[str, Sequence[str]]
) -> list[TomlFile]:
    check_mirrors(mirrors)
    folder = images.get("registry", "config_path", default="").split(":")[0]
    configs = images.get("registry", "configs", default={}).values()
    # containerd refuses a config_path beside these older settings.
    if not folder and (images.get("registry", "mirrors") or any("tls" in config for config in configs)):
        for registry, urls in mirrors.items():
            keys = ["registry", "mirrors", "*" if registry == "_default" else registry, "endpoint"]
            present = images.get(*keys, default=[])
            images.set(keys, [url for url in urls if url not in present] + present)
        return []
    # Set even without mirrors, so that adding one later needs no restart.
    if not folder:
        folder = default_folder
        images.set(["registry", "config_path"], folder)
    known = {name.split("/")[-2] for name in fnmatch.filter(texts, f"{folder}/*/hosts.toml")}
    paths = {registry: f"{folder}/{registry}/hosts.toml" for registry in sorted({*known, *mirrors})}
    return [_hosts_file(path, texts.get(path, ""), mirrors.get(registry, [])) for registry, path in paths.items()]


def _hosts_file(path: str, text: str, urls: Sequence[str]) -> TomlFile:
    """Our entries carry a mark, so they can be taken out again and the user's own stay."""
    file = TomlFile(path, text)
    ours = re.findall(rf'(?m)^\[host\."([^"]+)"\] # {re.escape(MARK)}$', text)
    theirs = set(file.get(["host"], {})) - set(ours)
    wanted = [url for url in dict.fromkeys(urls) if url not in theirs]
    if wanted != ours:
        for url in ours:
            file.remove(["host", url])
        for url in wanted:
            file.set(["host", url, "capabilities"], ["pull", "resolve"], MARK)
            if "/v2/" in url:
                file.set(["host", url, "override_path"], True)
    return file
