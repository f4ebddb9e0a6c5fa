---
argument_specs:
  main:
    short_description: Installs Docker and edits its daemon.json
    options:
      docker_source:
        description: Docker's repository, the system's own package, or whatever the host has.
        type: str
        choices: [docker, distro, preinstalled]
        default: docker
      docker_packages:
        description: Package names that replace the built-in ones.
        type: list
        elements: str
        default: []
      docker_version:
        description: A series or a full version, quoted. Without one a host keeps what it has, or takes its
          peers' version or the default.
        type: raw
      docker_repository:
        description: The base URL of the vendor's repositories, or of a mirror laid out like them.
        type: str
        default: https://download.docker.com/linux
      docker_key_url:
        description: The signing key, if it is not in its usual place in the repository.
        type: str
      docker_peer_versions:
        description: The versions that other hosts run, best first.
        type: list
        elements: str
        default: []
      docker_config_path:
        description: The config.
        type: str
        default: /etc/docker/daemon.json
      docker_nvidia_runtime:
        description: C(present) adds the C(nvidia) runtime. C(default) also makes it the default, and C(secondary)
          makes sure that it is not. C(keep) leaves it as it is.
        type: str
        choices: [present, default, secondary, absent, keep]
        default: keep
      docker_unlimited_locked_memory:
        description: Lets containers lock any amount of memory, as RDMA needs.
        type: bool
        default: false
      docker_settings:
        description: Any further settings. Maps merge, and a null removes its key. Mirrors, insecure registries,
          labels, C(exec-opts) and C(storage-opts) are added to; other lists are replaced.
        type: dict
        default: {}
