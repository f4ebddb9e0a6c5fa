"""Our settings in a runtime's systemd unit."""

from __future__ import annotations

from collections.abc import Sequence


def drop_in(unit: str) -> str:
    return f"/etc/systemd/system/{unit}.service.d/gpufleet.conf"


def environment_file(unit: str) -> str:
    return f"/etc/systemd/system/{unit}.service.d/gpufleet.env"


def texts(
    unit: str, unlimited_locked_memory: bool, proxy: str | None, no_proxy: Sequence[str], prefix: str = ""
) -> dict[str, str | None]:
    """By path. None stands for a file that is not needed."""
    lines = ["LimitMEMLOCK=infinity"] if unlimited_locked_memory else []
    private = None
    if proxy:
        variables = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": ",".join(no_proxy)}
        # Any user can read a unit's own environment with `systemctl show`.
        if "@" in proxy:
            private = "".join(f'{prefix}{name}="{_file_text(value)}"\n' for name, value in variables.items())
            lines.append(f"EnvironmentFile=-{environment_file(unit)}")
        else:
            lines += [f'Environment="{prefix}{name}={_unit_text(value)}"' for name, value in variables.items()]
    return {environment_file(unit): private, drop_in(unit): "\n".join(["[Service]", *lines, ""]) if lines else None}


def _unit_text(value: str) -> str:
    return value.translate({ord("%"): "%%", ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n"})


def _file_text(value: str) -> str:
    """A line break in a URL is written as such, so that each setting is one line."""
    escapes = {ord(letter): f"\\{letter}" for letter in '\\"`$'}
    return value.strip().translate({**escapes, ord("\n"): "%0A", ord("\r"): "%0D"})
