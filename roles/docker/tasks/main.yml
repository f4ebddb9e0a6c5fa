---
- name: Install Docker
  gpufleet.cluster.docker:
    source: "{{ docker_source }}"
    packages: "{{ docker_packages }}"
    version: "{{ docker_version }}"
    repository: "{{ docker_repository }}"
    registries: "{{ gpufleet_registries | default([]) }}"
    key_url: "{{ docker_key_url }}"
    peer_versions: "{{ docker_peer_versions }}"
    proxy: "{{ gpufleet_proxy | default(omit) }}"
    no_proxy: "{{ gpufleet_no_proxy | default([]) }}"
    vault_repository: "{{ gpufleet_vault_repository | default(omit) }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"

- name: Configure Docker
  gpufleet.cluster.docker_config:
    path: "{{ docker_config_path }}"
    nvidia_runtime: "{{ docker_nvidia_runtime }}"
    unlimited_locked_memory: "{{ docker_unlimited_locked_memory }}"
    settings: "{{ docker_settings }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
