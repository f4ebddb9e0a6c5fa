"""Kernel modules that are built on the host: for the running kernel, and for the one that it will boot next."""

from __future__ import annotations

import re
from collections.abc import Callable

from .errors import Refusal
from .host import Host
from .steps import Step

EFI_VARIABLES = "/sys/firmware/efi/efivars"
SIGNING_KEYS = ("/var/lib/shim-signed/mok/MOK.der", "/var/lib/dkms/mok.pub")


def kernels(host: Host) -> list[str]:
    """Without grubby the next one is taken to be the newest, as GRUB's default has it."""
    images = [path for path in host.glob("/boot/vmlinuz-*") if re.fullmatch(r"/boot/vmlinuz-[1-9][^~]*", path)]
    newest = max(images, key=lambda path: [int(number) for number in re.findall(r"\d+", path)], default="")
    following = (host.ask("grubby", "--default-kernel") or newest).partition("vmlinuz-")[2]
    return list(dict.fromkeys(filter(None, [host.kernel, following])))


def sources(host: Host, prefix: str) -> list[str]:
    """As name/version."""
    return ["/".join(path.split("/")[4:6]) for path in host.glob(f"/var/lib/dkms/{prefix}*/*/source")]


def _is_set(host: Host, variable: str) -> bool:
    return any(host.path(path).read_bytes()[-1:] == b"\x01" for path in host.glob(f"{EFI_VARIABLES}/{variable}-*"))


def is_secure_boot(host: Host) -> bool:
    return _is_set(host, "SecureBoot") and not _is_set(host, "MokSBStateRT")


def require_signing_key(host: Host) -> None:
    if not is_secure_boot(host):
        return
    configured = re.findall(r"""(?m)^\s*mok_certificate=["']?([^"'\s]+)""", host.peek("/etc/dkms/framework.conf"))
    keys = [path for path in configured or SIGNING_KEYS if host.exists(path)]
    # mokutil's exit status for an enrolled key differs between its versions.
    if any("already" in host.execute(["mokutil", "--test-key", key])[1] for key in keys):
        return
    ubuntu = host.system["id"] == "ubuntu"
    make = "`update-secureboot-policy --new-key`" if ubuntu else "`dkms generate_mok`"
    first = "" if keys else f"install dkms and mokutil, make a key with {make}, "
    raise Refusal(
        f"Secure Boot is on and no DKMS key is enrolled, so the modules would not load. To enrol one, {first}run "
        f"`mokutil --import {(keys or SIGNING_KEYS[not ubuntu :])[0]}`, reboot, and confirm it at the console. "
        "Or turn Secure Boot off."
    )


def compiler_errors(host: Host, since: float) -> str:
    for log in host.glob("/var/lib/dkms/*/*/build/make.log"):
        text = host.peek(log) if host.path(log).stat().st_mtime >= since - 1 else ""
        errors = list(dict.fromkeys(re.findall(r"(?m)^.*(?:\berror: |ERROR: |\*\*\* ).*", text)))
        if errors:
            kept = f"/var/log/gpufleet/{log.split('/')[4]}-make.log"
            host.write(kept, text)
            advice = f"Choose a version that supports this kernel. The whole log is {kept}."
            return "\n".join([f"{' '.join(log.split('/')[4:6])} does not compile:", *errors[:5], advice])
    return ""


def build_step(host: Host, what: str, targets: list[str], is_built: Callable[[str], bool]) -> Step:
    """A package's own scripts skip a kernel or fail to build without failing the install."""

    def apply() -> None:
        for kernel in targets:
            if is_built(kernel):
                continue
            try:
                host.run_job("dkms", [["dkms", "autoinstall", "-k", kernel]], {})
            except Refusal as failure:
                raise Refusal(compiler_errors(host, 0) or str(failure)) from None
            if not is_built(kernel):
                raise Refusal(f"{what} is installed, but has no module for kernel {kernel}. See `dkms status`.")

    return Step(f"make sure of {what} for kernel {' and '.join(targets)}", apply)
