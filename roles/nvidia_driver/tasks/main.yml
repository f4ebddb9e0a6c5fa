---
- name: Install the NVIDIA driver
  gpufleet.cluster.nvidia_driver:
    source: "{{ nvidia_driver_source }}"
    modules: "{{ nvidia_driver_modules }}"
    gpudirect: "{{ nvidia_driver_gpudirect }}"
    packages: "{{ nvidia_driver_packages }}"
    version: "{{ nvidia_driver_version }}"
    repository: "{{ nvidia_driver_repository }}"
    key_url: "{{ nvidia_driver_key_url }}"
    peer_versions: "{{ nvidia_driver_peer_versions }}"
    proxy: "{{ gpufleet_proxy | default(omit) }}"
    no_proxy: "{{ gpufleet_no_proxy | default([]) }}"
    vault_repository: "{{ gpufleet_vault_repository | default(omit) }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
    epel_repository: "{{ gpufleet_epel_repository | default(omit) }}"
