"""Rules over a survey: what is wrong with a host's GPUs and its RDMA ports."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence

from .errors import Refusal
from .hardware import Hca
from .host import Host
from .survey import FABRIC_MANAGER, Survey, take

# The errors after which a GPU needs a reset or a repair. The others are mostly a program's own.
FATAL_XIDS = {
    48: "a double-bit memory error",
    62: "a halted controller",
    64: "a failed row remapping",
    74: "an NVLink error",
    79: "it fell off the bus",
    95: "an uncontained memory error",
    119: "a firmware timeout",
    120: "a firmware error",
    140: "an unrecovered memory error",
}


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
    return module_faults(survey) or driver_faults(survey) + fabric_faults(survey)


def module_faults(survey: Survey) -> list[str]:
    if "nvidia" in survey.reboot_reasons:
        return [f"{survey.reboot_reasons['nvidia']}. See `journalctl -k`, then reboot the host."]
    return (
        ["the NVIDIA driver is not loaded. See `modprobe nvidia` and `journalctl -k`."] if survey.driver is None else []
    )


def driver_faults(survey: Survey) -> list[str]:
    if not survey.driver:
        return []
    if survey.driver.error:
        fix = "Reboot the host, and reinstall the driver if that does not help."
        return [f"nvidia-smi fails: {survey.driver.error.rstrip('.')}. {fix}"]
    seen = {gpu.pci_address for gpu in survey.driver.gpus}
    return [
        f"the driver does not see GPU {gpu.pci_address}. Look for Xid errors in `journalctl -k`."
        for gpu in survey.gpus
        if gpu.pci_address not in seen
    ]


def xid_faults(survey: Survey) -> list[str]:
    fix = "Drain the node and reboot it; replace the GPU if it recurs."
    return [
        f"GPU {address} logged Xid {code}: {FATAL_XIDS[code]}. {fix}"
        for address, codes in survey.xids.items()
        for code in codes
        if code in FATAL_XIDS
    ]


def mig_faults(survey: Survey) -> list[str]:
    faults = []
    for gpu in survey.driver.gpus if survey.driver else []:
        if gpu.mig_enabled != gpu.mig_pending:
            faults.append(f"the MIG mode of GPU {gpu.pci_address} waits for a reset. Drain the node and reboot it.")
        elif gpu.mig_enabled and not gpu.mig_devices:
            fix = "Set gpufleet_mig_layout, which lasts through reboots."
            faults.append(f"GPU {gpu.pci_address} has MIG on and no instance. {fix}")
    return faults


def fabric_faults(survey: Survey) -> list[str]:
    if not (survey.has_fabric and survey.driver and survey.driver.gpus):
        return []
    states = sorted({gpu.fabric for gpu in survey.driver.gpus if gpu.fabric and gpu.fabric != "Success"})
    state = ", ".join(states) if survey.fabric_manager_active else "the fabric manager is not running"
    return [f"the NVSwitch fabric is not up ({state}). See `journalctl -u {FABRIC_MANAGER}`."] if state else []


def rdma_faults(survey: Survey) -> list[str]:
    return stack_faults(survey) or [fault for hca in survey.compute_hcas for fault in port_faults(hca)]


def stack_faults(survey: Survey) -> list[str]:
    if "mlx5_core" in survey.reboot_reasons:
        return [f"{survey.reboot_reasons['mlx5_core']}. Rebuild the initramfs, then reboot the host."]
    return [
        f"HCA {hca.pci_address} lacks its RDMA device, interface or verbs device. See `journalctl -k`."
        for hca in survey.compute_hcas
        if not (hca.name and hca.netdevs and hca.verbs_device)
    ]


def port_faults(hca: Hca) -> list[str]:
    faults = []
    for port in hca.ports:
        place = f"{hca.name} port {port.number} ({hca.pci_address})"
        if port.state == "active":
            continue
        if port.physical_state == "LinkUp" and hca.link_layer == "infiniband" and not port.has_subnet_manager:
            faults.append(f"{place} has a link but no subnet manager. Start one on the switch or on a host.")
        else:
            faults.append(
                f"{place} is {port.state} ({port.physical_state}). Check its cable and switch port, or, if it "
                f'is not for compute, set gpufleet_hca_roles: {{"{hca.pci_address}": storage}}.'
            )
    return faults
