"""Mirrors, CAs and logins in containerd's config, in the form that its version obeys."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from ...module_utils import logins
from ...module_utils.errors import Refusal
from ...module_utils.registries import AUTHORITY_NAME, Registry, authority_path
from .containerd_hosts import ANY_REGISTRY, PULL_ONLY, HostsFiles, address, set_sources
from .toml import Section


def check_mirrors(mirrors: Mapping[str, Any], place: str = "containerd_registry_mirrors") -> None:
    for registry, urls in mirrors.items():
        if not re.fullmatch(r"_default|[A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?", registry):
            raise Refusal(f"{registry!r} in {place} is not a registry. Write it like nvcr.io.")
        if not isinstance(urls, list) or not all(re.fullmatch(r"https?://[^\s@\"\\]+", str(url)) for url in urls):
            raise Refusal(
                f"{place} needs a list of URLs without passwords for {registry}. "
                'Write it like ["https://mirror.example.com"].'
            )


@dataclass(frozen=True)
class Sources:
    mirrors: Mapping[str, Sequence[str]]
    private: Mapping[str, Registry]

    @property
    def authorities(self) -> dict[str, str]:
        """The file of each CA, by address."""
        return {address(name): authority_path("containerd", name) for name, one in self.private.items() if "ca" in one}

    @property
    def logins(self) -> dict[str, dict[str, str]]:
        """By address."""
        return {
            address(name): {"username": one["username"], "password": one["password"]}
            for name, one in self.private.items()
            if "username" in one
        }


def has_inline_login(images: Section, server: str, login: Mapping[str, str]) -> bool:
    return all(images.get("registry", "configs", server, "auth", key) == login[key] for key in login)


def set_inline_logins(images: Section, sources: Sources) -> None:
    for server, login in sources.logins.items():
        for key, value in login.items():
            images.set(["registry", "configs", server, "auth", key], value)


def remove_inline_logins(images: Section, sources: Sources, *, keep_current: bool) -> None:
    """containerd would give a token service these in place of the login in hosts.toml."""
    for server, login in sources.logins.items():
        if not (keep_current and has_inline_login(images, server, login)):
            _remove_from_configs(images, server, "auth")


def remove_former_logins(images: Section, sources: Sources, our_passwords: Sequence[str]) -> None:
    """Those that we wrote, and whose entry has gone."""
    for server in list(images.get("registry", "configs", default={})):
        password = images.get("registry", "configs", server, "auth", "password")
        if server not in sources.logins and password and logins.digest(str(password)) in our_passwords:
            _remove_from_configs(images, server, "auth")


def _remove_from_configs(images: Section, server: str, key: str) -> None:
    keys = ["registry", "configs", server]
    if images.get(*keys, key) is not None:
        images.remove(keys if list(images.get(*keys)) == [key] else [*keys, key])


def is_inline(images: Section) -> bool:
    """Whether the config has the older settings, beside which containerd refuses a config_path."""
    configs = images.get("registry", "configs", default={}).values()
    has_tls = any("tls" in config for config in configs) and not images.get("registry", "config_path")
    return has_tls or bool(images.get("registry", "mirrors"))


def set_inline_mirrors(images: Section, sources: Sources) -> None:
    for registry, urls in sources.mirrors.items():
        keys = ["registry", "mirrors", "*" if registry == ANY_REGISTRY else registry, "endpoint"]
        present = images.get(*keys, default=[])
        images.set(keys, [url for url in urls if url not in present] + present)
    for server, authority in sources.authorities.items():
        images.set(["registry", "configs", server, "tls", "ca_file"], authority)


def move_inline_mirrors(images: Section, hosts: HostsFiles, sources: Sources) -> None:
    """The user's own become unmarked entries, and so stay the user's."""
    inline = images.get("registry", "mirrors", default={})
    has_wildcard = False
    # The star sorts first.
    for name in sorted(inline):
        registry = ANY_REGISTRY if name == "*" else name
        urls = [_with_scheme(str(url)) for url in inline[name].get("endpoint", [])]
        check_mirrors({registry: urls}, images.file.path)
        urls = [url for url in urls if url not in sources.mirrors.get(registry, [])]
        own = f"https://{address(registry)}"
        # containerd tries the registry itself last anyway, and as an entry it would come before our mirrors.
        if urls and urls[-1].rstrip("/") == own:
            urls.pop()
        for url in urls:
            file = hosts.of(registry, has_mirrors=True)
            file.set(["host", url, "capabilities"], PULL_ONLY)
            if urlsplit(url).path.strip("/"):
                file.set(["host", url, "override_path"], True)
        if name == "*":
            has_wildcard = bool(urls)
        elif has_wildcard and not urls:
            hosts.of(registry, has_mirrors=True).set(["server"], own)
    images.remove(["registry", "mirrors"])


def _with_scheme(endpoint: str) -> str:
    if "://" in endpoint:
        return endpoint
    is_local = urlsplit(f"//{endpoint}").hostname in ("localhost", "127.0.0.1", "::1")
    return f"{'http' if is_local else 'https'}://{endpoint}"


def move_inline_tls(images: Section, hosts: HostsFiles) -> None:
    """containerd 2 ignores these."""
    for server, config in images.get("registry", "configs", default={}).items():
        tls = config.get("tls", {})
        settings = {
            "ca": None if tls.get("ca_file", "").endswith(f"/{AUTHORITY_NAME}") else tls.get("ca_file"),
            "client": tls.get("cert_file") and [[tls["cert_file"], tls.get("key_file") or tls["cert_file"]]],
            "skip_verify": tls.get("insecure_skip_verify"),
        }
        settings = {key: value for key, value in settings.items() if value}
        if settings:
            check_mirrors({server: []}, images.file.path)
            hosts.of(server, has_mirrors=False)
        for file, keys, entry_server in hosts.entries():
            for key, value in settings.items():
                if entry_server == server and file.get([*keys, key]) is None:
                    file.set([*keys, key], value)
        _remove_from_configs(images, server, "tls")


def set_mirrors(hosts: HostsFiles, sources: Sources, *, with_logins: bool) -> None:
    private = [name for name, one in sources.private.items() if "ca" in one or (with_logins and "username" in one)]
    for registry in [*sources.mirrors, *private]:
        hosts.of(registry, has_mirrors=registry in sources.mirrors)
    for registry, file in hosts.files.items():
        # Its file hides that of the default mirrors.
        fallback = sources.mirrors.get(ANY_REGISTRY, []) if registry in private else []
        urls = list(sources.mirrors.get(registry, fallback))
        # A registry with a CA of its own is its own last mirror, since that is where a CA is named.
        if address(registry) in sources.authorities:
            urls.append(f"https://{address(registry)}")
        set_sources(file, urls, sources.authorities)
    wanted = sources.logins if with_logins else {}
    hosts.set_logins({server: _basic(**login) for server, login in wanted.items()})


def _basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def skips_transfer_service(images: Section) -> bool:
    """The settings for which containerd falls back on its older puller by itself."""

    def setting(key: str, default: Any) -> Any:
        # Up to config version 2, two of these are one table further down.
        return images.get(key, default=images.get("containerd", key, default=default))

    defaults = {
        "disable_snapshot_annotations": True,
        "discard_unpacked_layers": False,
        "image_pull_with_sync_fs": False,
        "max_concurrent_downloads": 3,
    }
    has_logins = bool(images.get("registry", "configs") or images.get("registry", "auths"))
    return has_logins or any(setting(key, default) != default for key, default in defaults.items())
