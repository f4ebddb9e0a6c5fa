---
- name: Copy the tarball from the controller
  ansible.builtin.copy:
    src: "{{ ofed_tarball | realpath }}"
    dest: /var/cache/gpufleet/
    mode: "0644"
  when: ofed_source == 'mlnx' and ofed_tarball | default('', true) is file
  diff: false

- name: Install the RDMA stack
  gpufleet.cluster.ofed:
    source: "{{ ofed_source }}"
    tarball: "{{ ofed_tarball }}"
    checksum: "{{ ofed_checksum }}"
    add_kernel_support: "{{ ofed_add_kernel_support }}"
    update_firmware: "{{ ofed_update_firmware }}"
    subnet_manager: "{{ ofed_subnet_manager }}"
    packages: "{{ ofed_packages }}"
    version: "{{ ofed_version }}"
    repository: "{{ ofed_repository }}"
    key_url: "{{ ofed_key_url }}"
    peer_versions: "{{ ofed_peer_versions }}"
    proxy: "{{ gpufleet_proxy | default(omit) }}"
    no_proxy: "{{ gpufleet_no_proxy | default([]) }}"
    vault_repository: "{{ gpufleet_vault_repository | default(omit) }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
    epel_repository: "{{ gpufleet_epel_repository | default(omit) }}"
    tarball_staged: "{{ ofed_tarball | default('', true) is file }}"
