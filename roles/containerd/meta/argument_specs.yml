---
argument_specs:
  main:
    short_description: Installs containerd and edits its config for Kubernetes and GPUs
    options:
      containerd_source:
        description: Docker's repository, the system's own package, or whatever the host has.
        type: str
        choices: [docker, distro, preinstalled]
        default: docker
      containerd_unlimited_locked_memory:
        description: Lets containers lock any amount of memory, as RDMA needs. The playbooks derive it.
        type: bool
        default: false
      containerd_packages:
        description: Package names that replace the built-in ones.
        type: list
        elements: str
        default: []
      containerd_version:
        description: A series or a full version, quoted. Without one a host keeps what it has, or takes its
          peers' version or the default.
        type: raw
      containerd_repository:
        description: The base URL of the vendor's repositories, or of a mirror laid out like them.
        type: str
        default: https://download.docker.com/linux
      containerd_key_url:
        description: The signing key, if it is not in its usual place in the repository.
        type: str
      containerd_peer_versions:
        description: The versions that other hosts run, best first. The playbooks derive it.
        type: list
        elements: str
        default: []
      containerd_config_path:
        description: The root config.
        type: str
        default: /etc/containerd/config.toml
      containerd_nvidia_runtime:
        description: C(present) adds the C(nvidia) runtime. C(default) also makes it the default, and C(secondary)
          makes sure that it is not. C(keep) leaves it as it is. The playbooks derive it.
        type: str
        choices: [present, default, secondary, absent, keep]
        default: keep
      containerd_sandbox_image:
        description: The pause image. The playbooks derive it.
        type: str
      containerd_cni_bin_dir:
        description: The folder of the CNI plugins.
        type: str
        default: /opt/cni/bin
      containerd_registry_mirrors:
        description: By registry, a list of mirror URLs.
        type: dict
        default: {}
      containerd_settings:
        description: Any further settings, laid out as in the file and applied last. A null removes its key.
        type: dict
        default: {}
