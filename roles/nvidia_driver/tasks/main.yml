---
- name: Install the NVIDIA driver
  gpufleet.cluster.nvidia_driver:
    source: "{{ nvidia_driver_source }}"
    packages: "{{ nvidia_driver_packages }}"
    version: "{{ nvidia_driver_version }}"
    repository: "{{ nvidia_driver_repository }}"
    key_url: "{{ nvidia_driver_key_url }}"
    peer_versions: "{{ nvidia_driver_peer_versions }}"
    proxy: "{{ gpufleet_proxy | default(omit) }}"
    no_proxy: "{{ gpufleet_no_proxy | default([]) }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
