---
- name: Check that there is something to do
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Refuse an inventory without a cluster
      ansible.builtin.fail:
        msg: The inventory has no host in kube_control_plane. Check -i and the groups' names.
      when: groups.kube_control_plane | default([]) | length == 0

- name: Take the cluster down
  hosts: "~^(kube_control_plane|kube_node)$"
  become: true
  gather_facts: false
  strategy: linear
  tasks:
    - name: Find Python
      ansible.builtin.import_tasks: plays/tasks/python.yml

    - name: Survey
      ansible.builtin.import_tasks: plays/tasks/survey.yml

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
        is_control_plane: "{{ 'kube_control_plane' in group_names }}"
      when: "'kube_control_plane' not in group_names"

    - name: Clean the control planes
      gpufleet.cluster.node_departure: *cluster
      when: "'kube_control_plane' in group_names"

    - name: Put the kubeconfig away
      gpufleet.cluster.cluster_reset:
        stage: finish
      run_once: true
