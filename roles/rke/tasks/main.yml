---
- name: Prepare a host for RKE
  gpufleet.cluster.rke_worker:
    user: "{{ rke_user }}"
    public_keys: "{{ rke_public_keys }}"
    allow_swap: "{{ rke_allow_swap }}"
    firewall_ports: "{{ rke_firewall_ports }}"
    firewall_networks: "{{ rke_firewall_networks }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
