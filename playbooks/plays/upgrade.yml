---
- name: Plan
  ansible.builtin.import_playbook: preflight.yml

- name: Show the plan and save what there is
  hosts: "~^(kube_control_plane|kube_node|gpu_nodes|rdma_nodes)$"
  become: true
  gather_facts: false
  strategy: linear
  tasks:
    - name: Leave out the hosts that the plan does not have
      ansible.builtin.meta: end_host
      when: inventory_hostname not in _gpufleet_plan.hosts | default({})

    - name: Show the plan and save the Helm values
      gpufleet.cluster.upgrade_plan:
        plan: "{{ _gpufleet_plan }}"
        schedule: "{{ _gpufleet_schedule }}"
        dry_runs: _gpufleet_preflight
      register: _gpufleet_upgrade
      run_once: true

    - name: Save an etcd snapshot
      gpufleet.cluster.etcd_snapshot:
      delegate_to: "{{ _gpufleet_plan.leader }}"
      when: _gpufleet_upgrade.snapshot
      run_once: true

    - name: Keep the operators' new pods off the nodes
      gpufleet.cluster.upgrade_roll:
        plan: "{{ _gpufleet_plan }}"
        stage: gate
      when: _gpufleet_plan.gates | length > 0 and not ansible_check_mode
      run_once: true

- name: Apply what disturbs no host
  ansible.builtin.import_playbook: hosts.yml

- name: Upgrade the add-ons
  ansible.builtin.import_playbook: cluster.yml

- name: Roll the nodes
  hosts: "~^(kube_control_plane|kube_node|gpu_nodes|rdma_nodes)$"
  become: true
  gather_facts: false
  strategy: linear
  vars:
    _host: "{{ _gpufleet_plan.hosts[inventory_hostname] }}"
    gpufleet_kubeconfig: "{{ _gpufleet_plan.kubeconfig }}"
    gpufleet_disturb: true
  tasks:
    - name: Leave out the nodes that need no drain
      ansible.builtin.meta: end_host
      when: inventory_hostname not in _gpufleet_upgrade.hosts | default([])

    - name: Show each node's changes
      ansible.builtin.include_tasks: tasks/node_layers.yml
      when: ansible_check_mode

    # Every round takes at least one node, and a node that is through leaves the play.
    - name: Take the batches in turn
      ansible.builtin.include_tasks: tasks/round.yml
      loop: "{{ range(1, _gpufleet_upgrade.hosts | length + 2) | list }}"
      loop_control:
        loop_var: _round
      when: not ansible_check_mode

- name: Sum up the roll
  hosts: "~^(kube_control_plane|kube_node|gpu_nodes|rdma_nodes)$"
  become: true
  gather_facts: false
  strategy: linear
  tasks:
    - name: Leave out the hosts that the plan does not have
      ansible.builtin.meta: end_host
      when: inventory_hostname not in _gpufleet_plan.hosts | default({})

    - name: Work out what is still pending
      gpufleet.cluster.upgrade_roll:
        plan: "{{ _gpufleet_plan }}"
        schedule: "{{ _gpufleet_schedule }}"
        stage: end
      register: _gpufleet_schedule
      run_once: true

    - name: Save the renewed kubeconfig
      ansible.builtin.import_role:
        name: gpufleet.cluster.kubeadm
        tasks_from: kubeconfig
      vars:
        gpufleet_kubeconfig: "{{ _gpufleet_plan.kubeconfig }}"
        kubeadm_node_address: "{{ _gpufleet_plan.hosts[inventory_hostname].variables.kubeadm_node_address }}"
        kubeadm_load_balancer_address: "{{ _gpufleet_plan.shared_address }}"
      when: inventory_hostname == _gpufleet_plan.leader and 'kube_control_plane' in group_names

- name: Prove the cluster
  ansible.builtin.import_playbook: proof.yml
