"""containerd's config: which file wins the CRI section, and what Kubernetes and GPUs need in it."""

import fnmatch
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils import versions
from ...module_utils.errors import Refusal
from ...module_utils.registries import Registry, checked
from ..data import dig, leaves, merge
from . import containerd_mirrors as mirrors
from .containerd_hosts import HostsFiles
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
# The GPU Operator's toolkit deletes this as its pod stops, and makes it anew from the root config alone.
TOOLKIT_DROP_IN = "99-nvidia.toml"
# These have bin_dirs and the transfer service, and give a token service the headers of hosts.toml.
WITH_TRANSFER_SERVICE = "2.1.."
# The release for which bin_dir, enable_cdi, registry.mirrors and registry.configs are due for removal.
WITHOUT_OLD_KEYS = "2.4.."
# Of the keys that the edits read.
TOP_TYPES = {"imports": list, "disabled_plugins": list, "plugins": dict, "plugins.*": dict, "version": int}
CRI_TYPES = {
    "cni.bin_dirs": list,
    "registry.config_path": str,
    "registry.configs": dict,
    "registry.configs.*": dict,
    "registry.configs.*.tls": dict,
    "registry.configs.*.tls.ca_file": str,
    "registry.mirrors": dict,
    "registry.mirrors.*": dict,
    "registry.mirrors.*.endpoint": list,
}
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
    # The digests of all passwords that we have put on the host.
    our_passwords: Sequence[str] = ()


@dataclass(frozen=True)
class Form:
    """How a setting is written."""

    daemon: str | None
    # Whether old keys are replaced though they still work.
    modern: bool
    inline_logins: bool

    def daemon_is(self, span: str) -> bool:
        return versions.within(self.daemon or "1", span)


@dataclass(frozen=True)
class Cri:
    version: int
    runtime: Section
    images: Section


def edit(
    path: str, texts: Mapping[str, str], daemon: str | None, wanted: Wanted, certificates: Sequence[str] = ()
) -> dict[str, str]:
    """The new text of each file that has to change. `texts` has the config, its imports and the hosts.toml files."""
    # Old keys go when containerd has to restart anyway, and never cause a restart by themselves.
    form = _form(path, texts, daemon, wanted, modern=not is_in_force(path, texts, daemon, wanted))
    after = dict(texts)
    for paths in _chains(load_order(path, texts)):
        chain = [TomlFile(name, after.get(name, "")) for name in paths]
        after.update({file.path: file.text for file in _edit_chain(chain, after, form, wanted, certificates)})
    return {name: text for name, text in after.items() if text != texts.get(name, "")}


def is_in_force(path: str, texts: Mapping[str, str], daemon: str | None, wanted: Wanted) -> bool:
    """Whether containerd already loads all that is wanted, so that no edit needs a restart."""
    chain = load_order(path, texts)
    _edit_chain(chain, texts, _form(path, texts, daemon, wanted, modern=False), wanted, ())
    return all(file.text == texts.get(file.path, "") for file in chain)


def _form(path: str, texts: Mapping[str, str], daemon: str | None, wanted: Wanted, *, modern: bool) -> Form:
    modern = modern or versions.within(daemon or "1", WITHOUT_OLD_KEYS)
    images = _cri(load_order(path, texts), daemon).images
    logins = mirrors.Sources({}, checked(wanted.registries)).logins
    kept = not modern and all(mirrors.has_inline_login(images, server, login) for server, login in logins.items())
    return Form(daemon, modern, inline_logins=kept or not versions.within(daemon or "1", WITH_TRANSFER_SERVICE))


def _chains(chain: Sequence[TomlFile]) -> list[list[str]]:
    """The settings must hold in what the toolkit copies, in what loads while it is away, and in what loads now."""
    whole = [file.path for file in chain]
    copies = [
        file.path
        for file in chain[1:]
        if os.path.basename(file.path) == TOOLKIT_DROP_IN and file.get(["version"]) == chain[0].get(["version"])
    ]
    return [whole[:1], [path for path in whole if path not in copies], whole] if copies else [whole]


def _cri(chain: Sequence[TomlFile], daemon: str | None) -> Cri:
    _enable_cri(chain)
    winner = next((file for file in reversed(chain) if set(file.get(["plugins"], {})) & set(CRI_NAMES)), chain[0])
    version = _config_version(winner, chain)
    check_versions(chain, daemon)
    runtime_plugin, image_plugin, _sandbox_key = SCHEMAS[version]
    # Before 2.0 an import replaces a plugin's whole table; since then it merges.
    merges = version >= 3 or versions.within(daemon or "1", "2..")
    earlier = chain[: chain.index(winner)] if merges else []
    return Cri(version, Section(winner, runtime_plugin, earlier), Section(winner, image_plugin, earlier))


def _edit_chain(
    chain: Sequence[TomlFile], texts: Mapping[str, str], form: Form, wanted: Wanted, certificates: Sequence[str]
) -> list[TomlFile]:
    cri = _cri(chain, form.daemon)
    _use_systemd_cgroups(cri.runtime)
    _set_nvidia_runtime(cri.runtime, wanted.nvidia_runtime)
    if wanted.nvidia_runtime not in ("keep", "absent"):
        _enable_cdi(cri.runtime, form)
    if wanted.sandbox_image:
        cri.images.set(SCHEMAS[cri.version][2], wanted.sandbox_image)
    if wanted.cni_bin_dir:
        _add_cni_folder(cri, form, wanted.cni_bin_dir)
    files = list(chain)
    mirrors.remove_former_logins(cri.images, mirrors.Sources({}, checked(wanted.registries)), wanted.our_passwords)
    if wanted.registry_mirrors is not None or wanted.registries:
        sources = mirrors.Sources(wanted.registry_mirrors or {}, checked(wanted.registries))
        mirrors.check_mirrors(sources.mirrors)
        folders = cri.images.get("registry", "config_path") or f"{os.path.dirname(chain[0].path)}/certs.d"
        hosts = HostsFiles([os.path.normpath(folder) for folder in folders.split(":")], texts, certificates)
        files += _set_registries(cri.images, form, sources, hosts)
    _apply_settings(wanted.settings, chain, cri)
    return files


def _set_registries(images: Section, form: Form, sources: mirrors.Sources, hosts: HostsFiles) -> list[TomlFile]:
    if form.inline_logins:
        mirrors.set_inline_logins(images, sources)
    else:
        mirrors.remove_inline_logins(images, sources, keep_current=not form.modern)
    has_folder = bool(images.get("registry", "config_path"))
    moves = False
    if mirrors.is_inline(images):
        needs_folder = form.modern or has_folder or bool(sources.authorities) or not form.inline_logins
        moves = needs_folder and form.daemon_is("2..")
        if moves:
            mirrors.move_inline_mirrors(images, hosts, sources)
        elif not has_folder:
            mirrors.set_inline_mirrors(images, sources)
            return []
    # Set even without mirrors, so that adding one later needs no restart.
    if not has_folder:
        images.set(["registry", "config_path"], hosts.folders[0])
    mirrors.set_mirrors(hosts, sources, with_logins=not form.inline_logins)
    if moves:
        mirrors.move_inline_tls(images, hosts)
    if hosts.folders[1:] and (form.modern or sources.mirrors or sources.private):
        _read_every_folder(images, form)
    return list(hosts.files.values())


def _read_every_folder(images: Section, form: Form) -> None:
    """The transfer service takes a list of folders for the name of one, and so finds no hosts.toml."""
    if form.daemon_is(WITH_TRANSFER_SERVICE) and not mirrors.skips_transfer_service(images):
        # Under the plugin's new name in any config version, since containerd does not migrate this key.
        Section(images.file, CRI_IMAGES, images.earlier).set(["use_local_image_pull"], True)


def load_order(path: str, texts: Mapping[str, str]) -> list[TomlFile]:
    chain: list[TomlFile] = []
    waiting = [path]
    while waiting:
        name = waiting.pop(0)
        if all(file.path != name for file in chain):
            file = TomlFile(name, texts.get(name, ""))
            file.require_types(TOP_TYPES)
            for plugin in CRI_NAMES:
                file.require_types(CRI_TYPES, ["plugins", plugin])
            chain.append(file)
            for pattern in file.get(["imports"], []):
                glob = os.path.normpath(os.path.join(os.path.dirname(name), str(pattern)))
                waiting += [
                    found for found in sorted(fnmatch.filter(texts, glob)) if found.count("/") == glob.count("/")
                ]
    return chain


def erased_cri_files(chain: Sequence[TomlFile]) -> list[str]:
    """The files with CRI settings that the last file with that section lacks, and then that file."""
    sections = {
        file.path: {name: table for name, table in file.get(["plugins"], {}).items() if name in CRI_NAMES}
        for file in chain
    }
    paths = [path for path, section in sections.items() if section]
    erased = [
        path
        for path in paths[:-1]
        if any(dig(sections[paths[-1]], keys) is None for keys, _value in leaves(sections[path]))
    ]
    return [*erased, *paths[-1:]]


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


def _apply_settings(settings: Mapping[str, Any], chain: Sequence[TomlFile], cri: Cri) -> None:
    """Each goes into the last file that has its section, since that one wins. A null removes its key."""
    known = (cri.runtime.plugin, cri.images.plugin)
    for keys, value in leaves(settings):
        section = keys[:2] if keys[0] == "plugins" else keys[:1]
        file = next((file for file in reversed(chain) if file.get(section) is not None), chain[0])
        if keys[0] == "plugins" and section[-1] in CRI_NAMES:
            file = cri.runtime.file
            # From version 3 on, the old name is still that of CRI's server.
            if section[-1] not in known and (section[-1] != CRI_V2 or CRI_RUNTIME not in known):
                raise Refusal(
                    f"{file.path} calls CRI {known[0]}, so the setting for {section[-1]} would be ignored. Rename it."
                )
        if value is None:
            for holder in [file, *cri.runtime.earlier]:
                holder.remove(keys)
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


def _set_nvidia_runtime(cri: Section, state: str) -> None:
    if state == "keep":
        return
    keys = ["containerd", "runtimes", "nvidia"]
    if state == "absent":
        cri.remove(keys)
    else:
        if not cri.get(*keys):
            runc = cri.get("containerd", "runtimes", "runc")
            cri.set(keys, merge(runc, {"options": {"BinaryName": NVIDIA_RUNTIME}}))
        cri.set([*keys, "runtime_type"], cri.get(*keys, "runtime_type") or RUNC_V2)
        cri.set([*keys, "options", "BinaryName"], cri.get(*keys, "options", "BinaryName") or NVIDIA_RUNTIME)
        cri.set([*keys, "options", "SystemdCgroup"], True)
    if state == "default":
        cri.set(["containerd", "default_runtime_name"], "nvidia")
    elif state != "present" and cri.get("containerd", "default_runtime_name") == "nvidia":
        cri.set(["containerd", "default_runtime_name"], "runc")


def _enable_cdi(runtime: Section, form: Form) -> None:
    if not form.daemon_is("2.."):
        runtime.set(["enable_cdi"], True)
    elif runtime.get("enable_cdi") is False:
        runtime.remove(["enable_cdi"])


def _add_cni_folder(cri: Cri, form: Form, folder: str) -> None:
    several, single = cri.runtime.get("cni", "bin_dirs"), cri.runtime.get("cni", "bin_dir")
    # containerd itself turns the bin_dir of an older config version into bin_dirs.
    has_list = cri.version >= 4 or (cri.version == 3 and form.daemon_is(WITH_TRANSFER_SERVICE))
    if several or (has_list and form.modern):
        # Where both are set, bin_dir wins or containerd refuses the pair.
        if single and (form.modern or single != folder):
            cri.runtime.remove(["cni", "bin_dir"])
        cri.runtime.set(["cni", "bin_dirs"], list(dict.fromkeys([*(several or []), folder])))
    else:
        # Written out even where it is upstream's default, since Debian builds containerd with another.
        cri.runtime.set(["cni", "bin_dir"], folder)
