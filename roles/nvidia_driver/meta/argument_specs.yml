---
argument_specs:
  main:
    short_description: Installs the NVIDIA driver
    options:
      nvidia_driver_source:
        description: NVIDIA's repository, the system's own packages, the GPU Operator's driver container, or
          whatever the host has.
        type: str
        choices: [nvidia, distro, operator, preinstalled]
        default: nvidia
      nvidia_driver_modules:
        description: The kind of kernel modules. C(auto) keeps what works, or else prefers the open ones from
          driver 560 on.
        type: str
        choices: [auto, open, proprietary]
        default: auto
      nvidia_driver_gpudirect:
        description: How HCAs reach GPU memory. C(auto) takes DMA-BUF where it works, or else C(nvidia-peermem)
          if there is a vendor OFED. The playbooks derive it.
        type: str
        choices: [none, auto, dmabuf, peermem]
        default: none
      nvidia_driver_packages:
        description: Package names that replace the built-in ones.
        type: list
        elements: str
        default: []
      nvidia_driver_version:
        description: A series or a full version, quoted. Without one a host keeps what it has, or takes its
          peers' version or the default.
        type: raw
      nvidia_driver_repository:
        description: The base URL of the vendor's repositories, or of a mirror laid out like them.
        type: str
        default: https://developer.download.nvidia.com/compute/cuda/repos
      nvidia_driver_key_url:
        description: The signing key, if it is not in its usual place in the repository.
        type: str
      nvidia_driver_peer_versions:
        description: The versions that other hosts run, best first. The playbooks derive it.
        type: list
        elements: str
        default: []
