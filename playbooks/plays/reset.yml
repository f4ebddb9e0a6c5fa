---
- name: Start
  ansible.builtin.import_playbook: start.yml

- name: Take the cluster down
  hosts: "~^(kube_control_plane|kube_node)$"
  become: true
  gather_facts: false
  strategy: linear
  tasks:
    - name: Ask for credentials
      ansible.builtin.import_tasks: tasks/credentials.yml

    - name: Find Python
      ansible.builtin.import_tasks: tasks/python.yml

    - name: Survey
      ansible.builtin.import_tasks: tasks/survey.yml

    - name: Check that this is the cluster that was named
      gpufleet.cluster.cluster_reset:
        stage: check
      register: _gpufleet_reset
      run_once: true

    - name: Clean the workers
      gpufleet.cluster.node_departure: &cluster
        distribution: kubeadm
        authority: "{{ _gpufleet_reset.authority }}"
        staying_addresses: []
        containerd_config: "{{ containerd_config_path | default(omit) }}"
        is_control_plane: "{{ 'kube_control_plane' in group_names }}"
      when: "'kube_control_plane' not in group_names"

    - name: Clean the control planes
      gpufleet.cluster.node_departure: *cluster
      when: "'kube_control_plane' in group_names"

    - name: Put the kubeconfig away
      gpufleet.cluster.cluster_reset:
        stage: finish
      run_once: true
