---
argument_specs:
  main:
    short_description: Installs the NVIDIA driver
    options:
      nvidia_driver_source:
        description: NVIDIA's repository, the GPU Operator's driver container, or whatever the host has.
        type: str
        choices: [nvidia, operator, preinstalled]
        default: nvidia
      nvidia_driver_packages:
        description: Package names that replace those chosen for the system and the GPUs.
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
