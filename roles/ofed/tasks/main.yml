---
- name: Install the RDMA stack
  gpufleet.cluster.ofed:
    source: "{{ ofed_source }}"
    version: "{{ ofed_version }}"
    repository: "{{ ofed_repository }}"
    key_url: "{{ ofed_key_url }}"
    peer_versions: "{{ ofed_peer_versions }}"
    proxy: "{{ gpufleet_proxy | default(omit) }}"
    no_proxy: "{{ gpufleet_no_proxy | default([]) }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
