"""From the PCI bus to the container toolkit."""

from collections.abc import Iterator

from ...module_utils import gpu_models, health, versions
from ...module_utils.hardware import PciDevice
from ...module_utils.layers import nvidia_driver
from ..cluster.records import Record
from ..upgrading import gates
from .case import Case
from .rules import WARNING, Texts, rule


@rule("host")
def reachable(case: Case) -> Texts:
    """The host cannot be reached, or gives no answer in time."""
    if case["error"]:
        yield f"{' '.join(case['error'].split()).rstrip('.')}. Check its power, its network, SSH and sudo."


@rule("host")
def right_machine(case: Case) -> Texts:
    """The host's address leads to the machine of another Node."""
    return filter(None, [case["mistaken_identity"]])


@rule("pci")
def gpus_present(case: Case) -> Texts:
    """No GPU is on the bus, or one has gone since the node was recorded."""
    for device in (Record.on(case.node) or Record()).losses(case.survey, gpu=True, rdma=False):
        yield f"{device} has gone from the PCI bus. Power the host off and on; if it stays away, reseat or replace it."
    if not case.survey.gpus:
        yield "no NVIDIA GPU is on its PCI bus. Check `lspci -d 10de:`, or take the host out of gpu_nodes."


def peer_paths(case: Case) -> Iterator[tuple[PciDevice, list[str]]]:
    """Each GPU that has an HCA beside it, and that HCA, with the bridges that it does not share with the other."""
    for gpu in case.survey.gpus:
        for hca in case.survey.hcas:
            if gpu.nearest_hca and hca.name == gpu.nearest_hca:
                for one, other in ((gpu, hca), (hca, gpu)):
                    yield one, [bridge for bridge in one.pci_path if bridge not in other.pci_path]


def degraded_links(case: Case) -> Iterator[tuple[str, str]]:
    """Against the lesser of both ends. An idle GPU lowers its speed, so only its width counts."""
    for device, bridges in peer_paths(case):
        hops = [*bridges, str(device.pci_address)]
        # Each link runs from a switch's downstream port to the next device.
        for upper, lower in zip(hops[-2::-2], hops[::-2]):
            ends = case["pcie"][upper], case["pcie"][lower]
            for kind in ("width", *(["speed"] if device.vendor_id != "10de" else [])):
                now = ends[1][f"current_link_{kind}"]
                most = min(end[f"max_link_{kind}"] for end in ends)
                if 0 < now < most:
                    yield str(device.pci_address), f"the link of {lower} has the {kind} {now:g} instead of {most:g}"


@rule("pci", WARNING)
def pcie_links(case: Case) -> Texts:
    """A link between a GPU and its HCA runs narrower or slower than both its ends can."""
    return [f"{text}. Reseat the card or its riser." for _device, text in degraded_links(case)]


def redirecting_bridges(case: Case) -> Iterator[tuple[str, str]]:
    """A virtual machine needs ACS."""
    if not case["virtual"]:
        for device, bridges in peer_paths(case):
            yield from ((str(device.pci_address), bridge) for bridge in bridges if case["pcie"][bridge]["redirects"])


@rule("pci", WARNING)
def access_control(case: Case) -> Texts:
    """ACS sends the traffic between a GPU and its HCA through the CPU, on bare metal."""
    for _device, bridge in redirecting_bridges(case):
        yield f"ACS on {bridge} redirects GPUDirect traffic. Turn ACS off for the PCIe switches in the firmware."


@rule("kernel module")
def one_driver_owner(case: Case) -> Texts:
    """The operator's driver container fails beside a driver of the host's own."""
    if "nvidia_driver" in case.survey.versions and case.troubles(gates.DRIVERS[gates.GPU]):
        fix = "Remove the host's, or label the node nvidia.com/gpu.deploy.driver=false."
        yield f"the host has driver {case.survey.versions['nvidia_driver']}, and the operator runs its own there. {fix}"


@rule("kernel module")
def driver_container(case: Case) -> Texts:
    """The operator's driver container has no image for this system, or no headers for this kernel."""
    for trouble in case.troubles(gates.DRIVERS[gates.GPU]):
        missing = (
            "an image of that driver for this system" if "Pull" in trouble else f"the headers of {case.survey.kernel}"
        )
        yield f"{trouble.rstrip('.')}. Check that the node can get {missing}."


@rule("kernel module")
def driver_suits_gpus(case: Case) -> Texts:
    """The driver's branch, or its kind of module, cannot run these GPUs."""
    version = case.survey.versions.get("nvidia_driver")
    if version:
        gpu_models.check_branch(version, case.survey.gpus)
        gpu_models.flavours(case.survey.gpus, case["gpu.flavour"])
    return []


@rule("kernel module")
def module_loaded(case: Case) -> Texts:
    """The module is missing, rejected by Secure Boot, kept off by nouveau, or older than the one on disk."""
    if "nvidia" not in case["modules"] and "nouveau" not in case["modules"]:
        if "nvidia_driver" not in case.survey.versions:
            return [f"there is no NVIDIA module for kernel {case.survey.kernel}. Run site, or see `dkms status`."]
        if case["gpu.secure_boot"]:
            return ["Secure Boot is on, and the NVIDIA module is not loaded. Enrol its key with `mokutil --import`."]
    return health.module_faults(case.survey)


@rule("kernel module", WARNING)
def next_kernel_has_driver(case: Case) -> Texts:
    """The kernel that boots next has no NVIDIA module."""
    for kernel in case["gpu.unbuilt_kernels"]:
        yield (
            f"the next kernel, {kernel}, has no NVIDIA module. "
            f"Install its headers and run `dkms autoinstall -k {kernel}`."
        )


@rule("driver")
def fatal_xid(case: Case) -> Texts:
    """The kernel has logged an Xid after which a GPU needs a reset."""
    return health.xid_faults(case.survey)


def _has_host_driver(case: Case) -> bool:
    """The operator's container keeps nvidia-smi and the fabric manager to itself."""
    return not case.agents(gates.DRIVERS[gates.GPU])


@rule("driver")
def driver_answers(case: Case) -> Texts:
    """`nvidia-smi` hangs, finds libraries of another version than the module, or misses a GPU."""
    return health.driver_faults(case.survey) if _has_host_driver(case) else []


@rule("driver")
def mig_instances(case: Case) -> Texts:
    """MIG is on without any instance, as after a reboot, or a change of its mode waits for a reset."""
    return health.mig_faults(case.survey)


@rule("driver", WARNING)
def gpudirect(case: Case) -> Texts:
    """An RDMA node has neither DMA-BUF nor `nvidia-peermem`."""
    has_dma_buf = case["gpu.flavour"] == "open" and versions.within(case.survey.kernel, nvidia_driver.DMA_BUF_KERNELS)
    if (
        case.rdma
        and _has_host_driver(case)
        and not has_dma_buf
        and not {"nvidia_peermem", "nv_peer_mem"} & set(case["modules"])
    ):
        fix = (
            "Load it at boot." if case["gpu.peermem_built"] else "Install a vendor's OFED, and then rebuild the driver."
        )
        yield f"GPUDirect is off, since nvidia-peermem is not loaded. {fix}"


@rule("driver", WARNING)
def package_sources(case: Case) -> Texts:
    """Two apt entries name different keys for one repository, so nothing can be updated."""
    if case["gpu.apt_error"]:
        yield f"apt says: {case['gpu.apt_error']}. Remove the older entry."


@rule("driver", WARNING)
def operator_upgrade(case: Case) -> Texts:
    """An operator's driver upgrade has failed here, or has not finished."""
    for label, state in case.labels.items():
        if label.endswith("-driver-upgrade-state") and state not in ("", gates.DONE):
            yield f"{label} is {state}. Let the node's GPU pods end, and run upgrade."


@rule("fabric manager")
def fabric_manager_version(case: Case) -> Texts:
    """The fabric manager is of another version than the driver."""
    mine = case["gpu.fabric_manager"]
    driver = case.survey.versions.get("nvidia_driver")
    if mine and driver and mine != driver:
        yield f"the fabric manager is {mine} and the driver {driver}. Install the fabric manager {driver}."


@rule("fabric manager")
def switch_modules(case: Case) -> Texts:
    """B200 reaches its NVSwitches through InfiniBand modules that are not loaded."""
    missing = [
        name for name in nvidia_driver.NVLINK5_MODULES if not case.survey.nvswitches and name not in case["modules"]
    ]
    if missing:
        yield f"its NVSwitches need {' and '.join(missing)}. Load that at boot, and restart the fabric manager."


@rule("fabric manager")
def fabric_up(case: Case) -> Texts:
    """The fabric manager does not run, or the fabric has not formed."""
    return health.fabric_faults(case.survey) if _has_host_driver(case) else []


@rule("toolkit")
def toolkit_installed(case: Case) -> Texts:
    """The container toolkit is missing, or the operator's toolkit pod fails."""
    for trouble in case.troubles("nvidia-container-toolkit"):
        is_rke2 = case.survey.membership in ("rke2", "k3s")
        yield f"{trouble.rstrip('.')}. " + (
            "Give it CONTAINERD_SOCKET=/run/k3s/containerd/containerd.sock." if is_rke2 else "See its log."
        )
    if not case["gpu.has_toolkit"]:
        yield "the NVIDIA container toolkit is not installed. Run site, or install nvidia-container-toolkit."


@rule("toolkit")
def cdi_specs(case: Case) -> Texts:
    """A CDI spec names the libraries of an earlier driver."""
    for path, library in case["gpu.stale_specs"].items():
        yield f"{path} names {library}, which is gone. Run `nvidia-ctk cdi generate --output={path}`."


@rule("toolkit", WARNING)
def device_links(case: Case) -> Texts:
    """Without the links in `/dev/char`, a reload of systemd takes the GPUs from running pods."""
    if not case["gpu.has_device_links"] and case["kubelet.cgroup_driver"] == "systemd":
        yield (
            "/dev/char lacks links to the GPUs, so a reload of systemd can take them from pods. "
            "Run `nvidia-ctk system create-dev-char-symlinks --create-all` at boot."
        )


@rule("toolkit", WARNING)
def gpu_leak(case: Case) -> Texts:
    """A pod that asks for no GPU gets all of them."""
    if case.survey.membership and str(case["runtime.default"]).startswith("nvidia") and case["gpu.obeys_variable"]:
        yield (
            "any pod whose image sets NVIDIA_VISIBLE_DEVICES gets every GPU. "
            "Pass GPUs by CDI or by mounts, and have the toolkit ignore that variable."
        )
