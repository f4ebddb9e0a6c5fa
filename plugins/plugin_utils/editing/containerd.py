"""containerd's config: which file wins the CRI section, and what Kubernetes and GPUs need in it."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils import versions
from ...module_utils.errors import Refusal
from ...module_utils.registries import Registry, authority_path, checked
from ..data import leaves, merge
from .containerd_mirrors import set_mirrors
from .toml import Section, TomlFile

NVIDIA_RUNTIME = "/usr/bin/nvidia-container-runtime"
RUNC_V2 = "io.containerd.runc.v2"
CRI_V2, CRI_RUNTIME, CRI_IMAGES = (
    "io.containerd.grpc.v1.cri",
    "io.containerd.cri.v1.runtime",
    "io.containerd.cri.v1.images",
)
CRI_NAMES = ("cri", CRI_V2, CRI_RUNTIME, CRI_IMAGES)
FIRST_DAEMONS = {3: "2.0..", 4: "2.3.."}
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
    settings: Mapping[str, Any] = field(default_factory=dict)
    registries: Sequence[Registry] = ()


def edit(path: str, texts: Mapping[str, str], daemon_version: str | None, wanted: Wanted) -> dict[str, str]:
    """The new text of each file that has to change. `texts` has the config, its imports and the hosts.toml files."""
    chain = load_order(path, texts)
    _enable_cri(chain)
    winner = next((file for file in reversed(chain) if set(file.get(["plugins"], {})) & set(CRI_NAMES)), chain[0])
    version = _config_version(winner, chain)
    check_versions(chain, daemon_version)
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
    private = checked(wanted.registries)
    for name, key in ((name, key) for name in private for key in ("username", "password") if key in private[name]):
        images.set(["registry", "configs", name, "auth", key], private[name][key])
    if wanted.registry_mirrors is not None or private:
        authorities = {name: authority_path("containerd", name) for name in private if "ca" in private[name]}
        folder = f"{os.path.dirname(path)}/certs.d"
        files += set_mirrors(images, folder, texts, wanted.registry_mirrors or {}, authorities)
    _apply_settings(wanted.settings, chain, winner, (runtime_plugin, image_plugin))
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


def check_versions(chain: Sequence[TomlFile], daemon: str | None) -> None:
    """The mixes that this containerd refuses, or merges wrongly."""
    declared = {file.path: file.get(["version"]) for file in chain if file.get(["version"])}
    root = chain[0].get(["version"], 1)
    if daemon:
        for path, version in declared.items():
            if not versions.within(str(daemon), FIRST_DAEMONS.get(version, "..")):
                raise Refusal(
                    f"containerd {daemon} cannot read {path}, which has version {version}. Use an older format."
                )
            unmigrated = versions.within(str(daemon), "2.0..2.2") and version != root
            if unmigrated or (version > root and versions.within(str(daemon), "2.3..")):
                raise Refusal(
                    f"{path} has version {version} and {chain[0].path} has {root}, a mix that containerd {daemon} does "
                    "not load rightly. Give both one version; `containerd config migrate` converts a file."
                )


def _apply_settings(
    settings: Mapping[str, Any], chain: Sequence[TomlFile], cri: TomlFile, known: Sequence[str]
) -> None:
    """Each goes into the last file that has its section, since that one wins. A null removes its key."""
    for keys, value in leaves(settings):
        section = keys[:2] if keys[0] == "plugins" else keys[:1]
        file = next((file for file in reversed(chain) if file.get(section) is not None), chain[0])
        if keys[0] == "plugins" and section[-1] in CRI_NAMES:
            # From version 3 on, the old name is still that of CRI's server.
            if section[-1] not in known and (section[-1] != CRI_V2 or CRI_RUNTIME not in known):
                raise Refusal(
                    f"{cri.path} calls CRI {known[0]}, so the setting for {section[-1]} would be ignored. Rename it."
                )
            file = cri
        if value is None:
            file.remove(keys)
        else:
            file.set(keys, value)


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
    elif state != "present" and cri.get("containerd", "default_runtime_name") == "nvidia":
        cri.set(["containerd", "default_runtime_name"], "runc")


def _add_cni_folder(cri: Section, folder: str) -> None:
    several = cri.get("cni", "bin_dirs")
    if several:
        cri.set(["cni", "bin_dirs"], list(dict.fromkeys([*several, folder])))
    else:
        # Written out even where it is upstream's default, since Debian builds containerd with another.
        cri.set(["cni", "bin_dir"], folder)
