"""What the running driver says of its GPUs."""

from __future__ import annotations

from dataclasses import dataclass, field
from xml.etree import ElementTree

from .errors import tail
from .host import Host


@dataclass
class DriverGpu:
    pci_address: str
    product: str
    # None where the GPU does not report on a fabric.
    fabric: str | None
    mig_devices: int = 0
    mig_enabled: bool = False
    mig_pending: bool = False


@dataclass
class DriverReport:
    version: str | None = None
    gpus: list[DriverGpu] = field(default_factory=list)
    error: str | None = None


def query(host: Host, seconds: int = 60) -> DriverReport:
    status, output, errors = host.execute(["nvidia-smi", "-q", "-x"], timeout=seconds)
    return DriverReport(error=tail(output + errors, 2) or f"exit status {status}") if status else parse(output)


def parse(xml: str) -> DriverReport:
    try:
        log = ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        return DriverReport(error=f"its output is not XML ({error})")
    return DriverReport(log.findtext("driver_version"), [_gpu(element) for element in log.findall("gpu")])


def _gpu(element: ElementTree.Element) -> DriverGpu:
    domain, _colon, rest = element.get("id", "").lower().partition(":")
    state, status = (element.findtext(f"fabric/{name}", "N/A").strip() for name in ("state", "status"))
    fabric = None if state in ("N/A", "Not Supported") else status if state == "Completed" else state
    address = f"{domain.lstrip('0'):0>4}:{rest}"
    product = element.findtext("product_name", "")
    modes = [element.findtext(f"mig_mode/{when}_mig") == "Enabled" for when in ("current", "pending")]
    return DriverGpu(address, product, fabric, len(element.findall("mig_devices/mig_device")), *modes)
