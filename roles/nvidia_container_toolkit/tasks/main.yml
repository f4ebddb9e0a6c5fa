---
- name: Install the NVIDIA container toolkit
  gpufleet.cluster.nvidia_container_toolkit:
    source: "{{ nvidia_container_toolkit_source }}"
    packages: "{{ nvidia_container_toolkit_packages }}"
    version: "{{ nvidia_container_toolkit_version }}"
    repository: "{{ nvidia_container_toolkit_repository }}"
    key_url: "{{ nvidia_container_toolkit_key_url }}"
    peer_versions: "{{ nvidia_container_toolkit_peer_versions }}"
    proxy: "{{ gpufleet_proxy | default(omit) }}"
    no_proxy: "{{ gpufleet_no_proxy | default([]) }}"
    vault_repository: "{{ gpufleet_vault_repository | default(omit) }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"

- name: Keep GPUs from containers that were given none
  gpufleet.cluster.nvidia_container_toolkit_config:
    path: "{{ nvidia_container_toolkit_config_path }}"
    isolate: "{{ nvidia_container_toolkit_isolate }}"
    accept_mounts: "{{ nvidia_container_toolkit_accept_mounts }}"
    driver_root: "{{ nvidia_container_toolkit_driver_root }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
  when: nvidia_container_toolkit_source != 'operator'
