---
argument_specs:
  main:
    short_description: Installs and configures RKE2's agent
    options:
      rke2_release:
        description: The release, such as C(v1.34.3+rke2r1). The playbooks use the servers'.
        type: str
        default: ''
      rke2_downloads:
        description: Where the releases are, each in a folder of its name.
        type: str
        default: https://github.com/rancher/rke2/releases/download
      rke2_artifacts:
        description: A folder on the controller with the release's tarball, its checksums and any image archives,
          in place of the download.
        type: path
      rke2_nvidia_default_runtime:
        description: Makes C(nvidia) the default runtime. The playbooks derive it.
        type: bool
        default: false
      rke2_registry_mirrors:
        description: By registry, the URLs of its mirrors. Ignored if the host has a C(registries.yaml).
        type: dict
        default: {}
      rke2_settings:
        description: Further keys of the agent's config, such as C(profile).
        type: dict
        default: {}
      rke2_unlimited_locked_memory:
        description: Lets containers lock any amount of memory, as RDMA needs.
        type: bool
        default: false
      rke2_firewall_ports:
        description: Ports to open if firewalld or ufw is active, each like C(6443/tcp). The playbooks derive
          it.
        type: list
        elements: str
        default: []
      rke2_firewall_networks:
        description: Networks that such a firewall lets in and forwards. The playbooks derive it.
        type: list
        elements: str
        default: []
