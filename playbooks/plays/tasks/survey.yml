---
- name: Survey the hardware
  gpufleet.cluster.node_facts:
    management_addresses: "{{ [ansible_host | default(none), kubeadm_node_address | default(ip) | default(none)] | select | map('string') }}"
    # Preflight reports a malformed value, together with the other mistakes.
    hca_roles: "{{ gpufleet_hca_roles if gpufleet_hca_roles | default(none) is mapping else {} }}"
    await_gpus: "{{ _gpufleet_await_gpus | default(0) }}"
    await_ports: "{{ _gpufleet_await_ports | default(0) }}"
