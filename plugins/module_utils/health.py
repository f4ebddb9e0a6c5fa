"""Rules over a survey: what is wrong with a host's GPUs and its RDMA ports."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence

from .errors import Refusal
from .hardware import Hca
from .host import Host
from .survey import FABRIC_MANAGER, Survey, take


def settled_survey(
    host: Host, management_addresses: Sequence[str], hca_roles: Mapping[str, str], gpu_seconds: int, port_seconds: int
) -> Survey:
    """After a boot, links take a while to train and a fabric to form."""
    if not host.exists("/sys"):
        raise Refusal(f"{host.root} has no sys folder. Set root to the folder that holds the captured sys and proc.")
    started = time.monotonic()
    while True:
        survey = take(host, management_addresses, hca_roles, live=str(host.root) == "/")
        patience = max(gpu_seconds if gpu_faults(survey) else 0, port_seconds if rdma_faults(survey) else 0)
        if time.monotonic() - started >= patience:
            return survey
        time.sleep(1)


def gpu_faults(survey: Survey) -> list[str]:
    driver = survey.driver
    if "nvidia" in survey.reboot_reasons:
        return [f"{survey.reboot_reasons['nvidia']}. See `journalctl -k`, then reboot the host."]
    if driver is None:
        return ["the NVIDIA driver is not loaded. See `modprobe nvidia` and `journalctl -k`."]
    if driver.error:
        return [f"nvidia-smi fails: {driver.error}"]
    seen = {gpu.pci_address for gpu in driver.gpus}
    faults = [
        f"the driver does not see GPU {gpu.pci_address}. Look for Xid errors in `journalctl -k`."
        for gpu in survey.gpus
        if gpu.pci_address not in seen
    ]
    states = sorted({gpu.fabric for gpu in driver.gpus if gpu.fabric and gpu.fabric != "Success"})
    if survey.has_fabric and (states or not survey.fabric_manager_active):
        state = ", ".join(states) if survey.fabric_manager_active else "the fabric manager is not running"
        faults.append(f"the NVSwitch fabric is not up ({state}). See `journalctl -u {FABRIC_MANAGER}`.")
    return faults


def rdma_faults(survey: Survey) -> list[str]:
    if "mlx5_core" in survey.reboot_reasons:
        return [f"{survey.reboot_reasons['mlx5_core']}. Rebuild the initramfs, then reboot the host."]
    return [fault for hca in survey.compute_hcas for fault in _hca_faults(hca)]


def _hca_faults(hca: Hca) -> list[str]:
    if not hca.name or not hca.netdevs or not hca.verbs_device:
        return [f"HCA {hca.pci_address} lacks its RDMA device, interface or verbs device. See `journalctl -k`."]
    faults = []
    for port in hca.ports:
        place = f"{hca.name} port {port.number} ({hca.pci_address})"
        if port.physical_state == "LinkUp" and hca.link_layer == "infiniband" and not port.has_subnet_manager:
            faults.append(f"{place} has a link but no subnet manager. Start one on the switch or on a host.")
        elif port.state != "active":
            faults.append(
                f"{place} is {port.state} ({port.physical_state}). Check its cable and switch port, or, if it "
                f'is not for compute, set gpufleet_hca_roles: {{"{hca.pci_address}": storage}}.'
            )
    return faults
