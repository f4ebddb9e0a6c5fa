"""Systems, repositories, package names and default versions. Data only: Ansible ships no other file type to hosts."""

from __future__ import annotations

from typing import Any

DEFAULT_VERSIONS = {
    "kubernetes": "1.36",
    "containerd": "2.3",
    "nvidia_driver": "595",
    "nvidia_container_toolkit": "1.20",
    "ofed": "3.5.0",
    "flannel": "0.28.9",
    "gpu_operator": "26.7.0",
    "network_operator": "26.7.1",
}

# Earlier toolkits have CVE-2026-24260.
TOOLKIT_FLOOR = "1.19.1"

# By ID and VERSION_ID of /etc/os-release: what NVIDIA's two repositories call the system.
SYSTEMS = {
    ("ubuntu", "22.04"): {"cuda": "ubuntu2204", "doca": "ubuntu22.04"},
    ("ubuntu", "24.04"): {"cuda": "ubuntu2404", "doca": "ubuntu24.04"},
    ("debian", "12"): {"cuda": "debian12", "doca": "debian12"},
    ("debian", "13"): {"cuda": "debian13", "doca": "debian13"},
}
ARCHITECTURES = {
    "x86_64": {"deb_arch": "amd64", "cuda_arch": "x86_64", "doca_arch": "x86_64"},
    "aarch64": {"deb_arch": "arm64", "cuda_arch": "sbsa", "doca_arch": "arm64-sbsa"},
}

# Paths below the base URL that a role's `repository` variable gives.
REPOSITORIES = {
    "ofed": {
        "path": "{version}/{doca}/{doca_arch}",
        "key": "public_keys/nvidia-doca-debian-gpg-public-key.gpg",
    },
    "nvidia_driver": {"path": "{cuda}/{cuda_arch}", "key": "{cuda}/{cuda_arch}/cuda-archive-keyring.gpg"},
    "nvidia_container_toolkit": {"path": "stable/deb/{deb_arch}", "key": "gpgkey"},
    "containerd": {"path": "{id}", "key": "{id}/gpg", "suite": "{codename}", "component": "stable"},
    "kubeadm": {"path": "v{series}/deb", "key": "v{series}/deb/Release.key"},
}

BUILD_PACKAGES = ["linux-headers-{kernel}", "dkms"]
PACKAGES: dict[str, Any] = {
    "doca": ["doca-ofed"],
    "inbox": ["rdma-core", "ibverbs-providers", "ibverbs-utils", "infiniband-diags"],
    "nvidia_driver": {
        "ubuntu": {"open": ["nvidia-open"], "proprietary": ["cuda-drivers"]},
        "debian": {
            "open": ["nvidia-kernel-open-dkms", "nvidia-driver-cuda"],
            "proprietary": ["nvidia-kernel-dkms", "nvidia-driver-cuda"],
        },
    },
    "fabric_manager": {
        "580..": ["nvidia-fabricmanager", "libnvidia-nscq"],
        "..579": ["nvidia-fabricmanager-{branch}", "libnvidia-nscq-{branch}"],
    },
    "nvlink5": {"vendor": ["nvlsm"], "system": ["infiniband-diags"]},
    "nvidia_container_toolkit": [
        "nvidia-container-toolkit",
        "nvidia-container-toolkit-base",
        "libnvidia-container-tools",
        "libnvidia-container1",
    ],
    "containerd": {"docker": ["containerd.io"], "distro": ["containerd"]},
    "kubeadm": ["kubelet", "kubeadm", "kubectl"],
}
# Matched against "name version": the dependencies that are held along with the packages above.
FAMILIES = {
    "doca": r"^(doca-|mlnx-|ofed-)| \S*(OFED|mlnx)",
    "nvidia_driver": r"^\S*(nvidia|cuda|libnv|libxnv)\S* (\d+:)?{version}\b",
    "kubeadm": r"^(kubernetes-cni|cri-tools) ",
}

# From this PCI device id upward: the modules that can drive the GPU, best first, and the driver branches.
GPU_GENERATIONS: list[dict[str, Any]] = [
    {"from": 0x0000, "name": "Kepler", "modules": ["proprietary"], "first": "", "last": "470"},
    {"from": 0x1340, "name": "Maxwell, Pascal or Volta", "modules": ["proprietary"], "first": "", "last": "580"},
    {"from": 0x1E02, "name": "Turing to Hopper", "modules": ["open", "proprietary"], "first": "", "last": ""},
    {"from": 0x2900, "name": "Blackwell", "modules": ["open"], "first": "570", "last": ""},
]

PAUSE_TAGS = {"..1.33": "3.10", "1.34..1.35": "3.10.1", "1.36..": "3.10.2"}
