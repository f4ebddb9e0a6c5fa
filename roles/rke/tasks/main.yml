---
- name: Prepare a host for RKE
  gpufleet.cluster.rke_worker:
    user: "{{ rke_user }}"
    public_keys: "{{ rke_public_keys }}"
    signs_with_sha1: "{{ rke_signs_with_sha1 }}"
    allow_swap: "{{ rke_allow_swap }}"
    firewall_ports: "{{ rke_firewall_ports }}"
    firewall_networks: "{{ rke_firewall_networks }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
