---
argument_specs:
  main:
    short_description: Installs the RDMA stack
    options:
      ofed_source:
        description: DOCA-OFED from NVIDIA, the kernel's own stack, or whatever the host has.
        type: str
        choices: [doca, inbox, preinstalled]
        default: doca
      ofed_version:
        description: A series or a full version, quoted. Without one a host keeps what it has, or takes its
          peers' version or the default.
        type: raw
      ofed_repository:
        description: The base URL of the vendor's repositories, or of a mirror laid out like them.
        type: str
        default: https://linux.mellanox.com/public/repo/doca
      ofed_key_url:
        description: The signing key, if it is not in its usual place in the repository.
        type: str
      ofed_peer_versions:
        description: The versions that other hosts run, best first. The playbooks derive it.
        type: list
        elements: str
        default: []
