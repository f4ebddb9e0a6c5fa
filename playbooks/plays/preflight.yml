---
- name: Check that there is a cluster to build
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Refuse an inventory in which no play would find a host
      ansible.builtin.fail:
        msg: The inventory has no host in kube_control_plane. Check -i and the groups' names.
      when: groups.kube_control_plane | default([]) | length == 0

- name: Survey and preflight
  # As a pattern, because a plain list warns of each group that the inventory leaves out.
  hosts: "~^(kube_control_plane|kube_node|gpu_nodes|rdma_nodes|subnet_managers)$"
  become: true
  gather_facts: false
  strategy: linear
  tasks:
    - name: Survey
      ansible.builtin.import_tasks: tasks/survey.yml

    - name: Fetch the cluster's credentials
      gpufleet.cluster.kubeconfig:
        addresses: "{{ [ansible_host | default(inventory_hostname)] + ansible_facts.gpufleet.addresses | list }}"
      when: ansible_facts.gpufleet.built_cluster is not none

    - name: Resolve the wanted state
      gpufleet.cluster.fleet_plan:
        upgrading: "{{ _gpufleet_upgrading | default(false) }}"
      register: _gpufleet_plan
      run_once: true

    - name: Dry-run the host's layers
      gpufleet.cluster.node_preflight:
        plan: "{{ _gpufleet_plan.hosts[inventory_hostname] }}"
      register: _gpufleet_preflight

    - name: Refuse before changing
      gpufleet.cluster.preflight_verdict:
        plan: "{{ _gpufleet_plan }}"
        dry_runs: _gpufleet_preflight
      register: _gpufleet_schedule
      run_once: true
