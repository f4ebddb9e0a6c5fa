---
- name: Copy RKE2's release from the controller
  ansible.builtin.copy:
    src: "{{ rke2_artifacts | expanduser | realpath }}/"
    dest: /var/cache/gpufleet/rke2/
    mode: "0644"
  when: rke2_artifacts is not none and ansible_facts.gpufleet.membership | default(none) is none
  diff: false

- name: Install RKE2's agent
  gpufleet.cluster.rke2_host:
    release: "{{ rke2_release }}"
    downloads: "{{ rke2_downloads }}"
    artifacts: "{{ rke2_artifacts }}"
    nvidia_default_runtime: "{{ rke2_nvidia_default_runtime }}"
    registry_mirrors: "{{ rke2_registry_mirrors }}"
    registries: "{{ gpufleet_registries | default([]) }}"
    settings: "{{ rke2_settings }}"
    unlimited_locked_memory: "{{ rke2_unlimited_locked_memory }}"
    firewall_ports: "{{ rke2_firewall_ports }}"
    firewall_networks: "{{ rke2_firewall_networks }}"
    proxy: "{{ gpufleet_proxy | default(omit) }}"
    no_proxy: "{{ gpufleet_no_proxy | default([]) }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
