---
argument_specs:
  main:
    short_description: Installs the NVIDIA container toolkit, and keeps GPUs from containers that were given
      none
    options:
      nvidia_container_toolkit_source:
        description: NVIDIA's repository, the GPU Operator, or whatever the host has.
        type: str
        choices: [nvidia, operator, preinstalled]
        default: nvidia
      nvidia_container_toolkit_packages:
        description: Package names that replace the built-in ones.
        type: list
        elements: str
        default: []
      nvidia_container_toolkit_version:
        description: A series or a full version, quoted. Without one a host keeps what it has, or takes its
          peers' version or the default.
        type: raw
      nvidia_container_toolkit_repository:
        description: The base URL of the vendor's repositories, or of a mirror laid out like them.
        type: str
        default: https://nvidia.github.io/libnvidia-container
      nvidia_container_toolkit_key_url:
        description: The signing key, if it is not in its usual place in the repository.
        type: str
      nvidia_container_toolkit_peer_versions:
        description: The versions that other hosts run, best first. The playbooks derive it.
        type: list
        elements: str
        default: []
      nvidia_container_toolkit_config_path:
        description: The toolkit's config.
        type: str
        default: /etc/nvidia-container-runtime/config.toml
      nvidia_container_toolkit_isolate:
        description: Ignores C(NVIDIA_VISIBLE_DEVICES) from unprivileged containers. Turn it off only for a
          host whose containers ask that way, as C(docker run --gpus) may.
        type: bool
        default: true
      nvidia_container_toolkit_driver_root:
        description: Where the driver's files are, if the GPU Operator owns the driver. The playbooks derive
          it.
        type: str
      nvidia_container_toolkit_accept_mounts:
        description: Lets a device plugin name a container's GPUs by mounts, as its C(volume-mounts) strategy does.
          The playbooks derive it.
        type: bool
        default: false
