---
- name: Check that there is something to do
  hosts: localhost
  gather_facts: false
  vars:
    _needs: {site: [kube_control_plane], add: [gpu_nodes, rdma_nodes], upgrade: [kube_control_plane, gpu_nodes, rdma_nodes]}
    _hosts: "{{ _needs[_gpufleet_goal] | select('in', groups) | map('extract', groups) | flatten }}"
    _first: "{{ (_hosts + groups.gpu_nodes | default([])) | first | default('localhost') }}"
    _distribution: "{{ hostvars[_first].gpufleet_distribution | default('kubeadm') }}"
  tasks:
    - name: Refuse to build another kind of cluster
      ansible.builtin.fail:
        msg: >-
          gpufleet_distribution is {{ _distribution }}, and site builds only kubeadm clusters.
          {{ 'RKE v1 has reached its end of life.' if _distribution == 'rke' else '' }}
          To add a host to a cluster that exists, run add_gpu_node.
      when: _gpufleet_goal == 'site' and _distribution in ['rke', 'rke2']

    - name: Refuse an inventory in which no play would find a host
      ansible.builtin.fail:
        msg: The inventory has no host in {{ _needs[_gpufleet_goal] | join(' or ') }}. Check -i and the groups' names.
      when: _hosts | length == 0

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

    - name: Fetch the cluster's credentials
      gpufleet.cluster.kubeconfig:
        addresses: "{{ [ansible_host | default(inventory_hostname)] + ansible_facts.gpufleet.addresses | list }}"
      when: ansible_facts.gpufleet.built_cluster is not none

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
