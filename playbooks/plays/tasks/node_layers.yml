---
- name: Install the layers
  ansible.builtin.import_tasks: layers.yml

- name: Tune the control plane
  ansible.builtin.import_role:
    name: gpufleet.cluster.kubeadm
    tasks_from: control_plane
  vars:
    kubeadm_node_name: "{{ _host.node_name }}"
    kubeadm_node_address: "{{ _host.variables.kubeadm_node_address }}"
    kubeadm_registration_taints: "{{ _host.taints }}"
    kubeadm_control_plane_endpoint: "{{ _host.variables.kubeadm_control_plane_endpoint }}"
  when: _host.control_plane
