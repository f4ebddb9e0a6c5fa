---
- name: Install containerd
  gpufleet.cluster.containerd:
    source: "{{ containerd_source }}"
    unlimited_locked_memory: "{{ containerd_unlimited_locked_memory }}"
    packages: "{{ containerd_packages }}"
    version: "{{ containerd_version }}"
    repository: "{{ containerd_repository }}"
    registries: "{{ gpufleet_registries | default([]) }}"
    key_url: "{{ containerd_key_url }}"
    peer_versions: "{{ containerd_peer_versions }}"
    proxy: "{{ gpufleet_proxy | default(omit) }}"
    no_proxy: "{{ gpufleet_no_proxy | default([]) }}"
    vault_repository: "{{ gpufleet_vault_repository | default(omit) }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"

- name: Configure containerd
  gpufleet.cluster.containerd_config:
    path: "{{ containerd_config_path }}"
    nvidia_runtime: "{{ containerd_nvidia_runtime }}"
    sandbox_image: "{{ containerd_sandbox_image }}"
    cni_bin_dir: "{{ containerd_cni_bin_dir }}"
    registry_mirrors: "{{ containerd_registry_mirrors }}"
    registries: "{{ gpufleet_registries | default([]) }}"
    settings: "{{ containerd_settings }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
