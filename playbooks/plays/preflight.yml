---
- name: Start
  ansible.builtin.import_playbook: start.yml

- name: Survey and preflight
  # As a pattern, because a plain list warns of each group that the inventory leaves out.
  hosts: "~^(kube_control_plane|kube_node|gpu_nodes|rdma_nodes|subnet_managers)$"
  become: true
  gather_facts: false
  strategy: linear
  vars:
    _equipped: "{{ groups.gpu_nodes | default([]) + groups.rdma_nodes | default([]) }}"
    _subject: "{{ ansible_play_hosts | select('in', _equipped) | first | default(inventory_hostname) }}"
  tasks:
    - name: Ask for credentials
      ansible.builtin.import_tasks: tasks/credentials.yml

    - name: Find the cluster
      ansible.builtin.import_tasks: tasks/access.yml
      when: _gpufleet_goal != 'site'

    - name: Leave out the hosts that this run has no business with
      ansible.builtin.meta: end_host
      when: _gpufleet_access.adding | default(false) and inventory_hostname not in _gpufleet_access.hosts

    - name: Find Python
      ansible.builtin.import_tasks: tasks/python.yml

    - name: Survey
      ansible.builtin.import_tasks: tasks/survey.yml

    - name: Check what rke would do
      gpufleet.cluster.rke_preflight:
        access: "{{ _gpufleet_access }}"
      delegate_to: "{{ rke_host | default('localhost') }}"
      become: false
      when: _gpufleet_access.distribution | default('') == 'rke'
      register: _gpufleet_rke
      run_once: true

    - name: Resolve the wanted state
      gpufleet.cluster.fleet_plan:
        access: "{{ _gpufleet_access }}"
        rke: "{{ _gpufleet_rke }}"
        upgrading: "{{ _gpufleet_goal == 'upgrade' }}"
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
