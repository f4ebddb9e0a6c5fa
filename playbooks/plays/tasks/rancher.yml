---
- name: Add the hosts with rke
  gpufleet.cluster.rke_join:
    plan: "{{ _gpufleet_plan }}"
    schedule: "{{ _gpufleet_schedule }}"
  delegate_to: "{{ rke_host | default('localhost') }}"
  become: false
  when: "'rke' in _host.roles"
  register: _gpufleet_rke_run
  run_once: true

- name: Stop if rke failed
  ansible.builtin.import_tasks: rke_failure.yml

- name: Join RKE2
  gpufleet.cluster.rke2_join:
    kubeconfig: "{{ gpufleet_kubeconfig }}"
    node_name: "{{ kubeadm_node_name }}"
    node_address: "{{ kubeadm_node_address }}"
  when: "'rke2' in _host.roles and not _host.joined and inventory_hostname not in _gpufleet_schedule.pending"
