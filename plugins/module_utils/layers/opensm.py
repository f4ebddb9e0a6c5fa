"""OpenSM, on the hosts that are named for it and on no others."""

from __future__ import annotations

from .. import services
from ..host import Host
from ..packages import Packages, PackageSet
from ..steps import Disturbs, Step

# The system's name for it, and the vendor's.
UNITS = ["opensm.service", "opensmd.service"]
STARTED_BY_US = "/var/lib/gpufleet/subnet-manager"


def keep_from_starting(host: Host) -> list[Step]:
    """For before a vendor's stack, which brings OpenSM along. One that the site runs itself is left alone."""
    return [] if any(services.is_installed(host, unit) for unit in UNITS) else services.mask(host, UNITS)


def run(host: Host, packages: Packages, *, stack_brings_it: bool, now: bool) -> list[Step]:
    steps = services.unmask(host, UNITS)
    if not stack_brings_it and not host.has_program("opensm"):
        steps += packages.plan(PackageSet("ofed", from_system=packages.system.packages("opensm"))).steps

    def wanted() -> list[Step]:
        unit = next((unit for unit in UNITS if services.is_installed(host, unit)), UNITS[0])
        return services.enable(host, unit, start=now)

    def start() -> None:
        host.write(STARTED_BY_US, "")
        # Which unit there is shows only once the packages are in.
        for step in wanted():
            step.apply()

    return steps + ([Step("run OpenSM", start)] if steps or wanted() else [])


def stop(host: Host) -> list[Step]:
    def apply() -> None:
        for unit in filter(lambda unit: services.is_installed(host, unit), UNITS):
            host.run("systemctl", "disable", "--now", unit)
        host.remove(STARTED_BY_US)

    return [Step("stop OpenSM", apply, Disturbs.RESTART)] if host.exists(STARTED_BY_US) else []
