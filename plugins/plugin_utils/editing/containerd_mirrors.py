"""containerd's registry mirrors."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from ...module_utils.errors import Refusal
from .toml import Section, TomlFile

MARK = "gpufleet.cluster"


def check_mirrors(mirrors: Mapping[str, Any]) -> None:
    for registry, urls in mirrors.items():
        if not re.fullmatch(r"_default|[a-z0-9][a-z0-9.-]*(:\d+)?", registry):
            raise Refusal(f"{registry!r} in containerd_registry_mirrors is not a registry. Write it like nvcr.io.")
        if not isinstance(urls, list) or not all(re.fullmatch(r"https?://[^\s@\"\\]+", str(url)) for url in urls):
            raise Refusal(
                f"containerd_registry_mirrors needs a list of URLs without passwords for {registry}. "
                'Write it like ["https://mirror.example.com"].'
            )


def set_mirrors(
    images: Section,
    default_folder: str,
    texts: Mapping[str, str],
    mirrors: Mapping[str, Sequence[str]],
    authorities: Mapping[str, str],
) -> list[TomlFile]:
    """`authorities` are the files of the CAs, by registry."""
    check_mirrors(mirrors)
    folder = images.get("registry", "config_path", default="").split(":")[0]
    configs = images.get("registry", "configs", default={}).values()
    # containerd refuses a config_path beside these older settings.
    if not folder and (images.get("registry", "mirrors") or any("tls" in config for config in configs)):
        for registry, urls in mirrors.items():
            keys = ["registry", "mirrors", "*" if registry == "_default" else registry, "endpoint"]
            present = images.get(*keys, default=[])
            images.set(keys, [url for url in urls if url not in present] + present)
        for registry, authority in authorities.items():
            images.set(["registry", "configs", registry, "tls", "ca_file"], authority)
        return []
    # Set even without mirrors, so that adding one later needs no restart.
    if not folder:
        folder = default_folder
        images.set(["registry", "config_path"], folder)
    known = {name.split("/")[-2] for name in fnmatch.filter(texts, f"{folder}/*/hosts.toml")}
    paths = {registry: f"{folder}/{registry}/hosts.toml" for registry in sorted({*known, *mirrors, *authorities})}
    # A registry with a CA of its own is its own last mirror, since that is where a CA is named.
    sources = {one: [*mirrors.get(one, []), *([f"https://{one}"] if one in authorities else [])] for one in paths}
    return [_hosts_file(path, texts.get(path, ""), sources[registry], authorities) for registry, path in paths.items()]


def _hosts_file(path: str, text: str, urls: Sequence[str], authorities: Mapping[str, str]) -> TomlFile:
    """Our entries carry a mark, so they can be taken out again and the user's own stay."""
    file = TomlFile(path, text)
    ours = re.findall(rf'(?m)^\[host\."([^"]+)"\] # {re.escape(MARK)}$', text)
    theirs = set(file.get(["host"], {})) - set(ours)
    wanted = [url for url in dict.fromkeys(urls) if url not in theirs]
    cas = {url: authorities.get(urlsplit(url).netloc) for url in wanted}
    if wanted != ours or any(ca and file.get(["host", url, "ca"]) != ca for url, ca in cas.items()):
        for url in ours:
            file.remove(["host", url])
        for url in wanted:
            file.set(["host", url, "capabilities"], ["pull", "resolve"], MARK)
            if cas[url]:
                file.set(["host", url, "ca"], cas[url])
            if "/v2/" in url:
                file.set(["host", url, "override_path"], True)
    return file
