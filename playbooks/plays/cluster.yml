---
- name: Build the cluster
  hosts: "~^(kube_control_plane|kube_node|gpu_nodes|rdma_nodes)$"
  become: true
  gather_facts: false
  strategy: linear
  vars:
    _host: "{{ _gpufleet_plan.hosts[inventory_hostname] }}"
    _derived: "{{ _gpufleet_plan.variables }}"
    _is_leader: "{{ inventory_hostname == _gpufleet_plan.leader and 'kube_control_plane' in group_names }}"
    gpufleet_kubeconfig: "{{ _gpufleet_plan.kubeconfig }}"
    gpufleet_disturb: "{{ _gpufleet_plan.disturb_addons }}"
    kubeadm_node_name: "{{ _host.node_name }}"
    kubeadm_node_address: "{{ _host.variables.kubeadm_node_address }}"
    kubeadm_registration_taints: "{{ _host.taints }}"
  tasks:
    - name: Leave out the hosts that the plan does not have
      ansible.builtin.meta: end_host
      when: inventory_hostname not in _gpufleet_plan.hosts | default({})

    - name: Stop if the control plane is not ready to be one
      ansible.builtin.fail:
        msg: "These changes are pending: {{ _gpufleet_schedule.pending[inventory_hostname] | join('. ') }}. Then run again."
      when:
        - not _host.joined and 'kube_control_plane' in group_names
        - inventory_hostname in _gpufleet_schedule.pending
      any_errors_fatal: true

    - name: Create the control plane, or tune those that run
      ansible.builtin.import_role:
        name: gpufleet.cluster.kubeadm
        tasks_from: control_plane
      vars:
        kubeadm_control_plane_endpoint: "{{ _host.variables.kubeadm_control_plane_endpoint }}"
        gpufleet_disturb: "{{ _host.disturb }}"
      when:
        - "'kube_control_plane' in group_names"
        - inventory_hostname in _gpufleet_schedule.changing if _host.joined else _is_leader
      any_errors_fatal: true

    - name: Save the kubeconfig
      ansible.builtin.import_role:
        name: gpufleet.cluster.kubeadm
        tasks_from: kubeconfig
      vars:
        kubeadm_load_balancer_address: "{{ _gpufleet_plan.shared_address }}"
      when: _is_leader
      any_errors_fatal: true

    - name: Keep other runs off the new cluster
      gpufleet.cluster.cluster_lease:
        kubeconfig: "{{ gpufleet_kubeconfig }}"
      when: _gpufleet_plan.cluster_version is none
      run_once: true

    - name: Create the Nodes that must be there before their kubelets
      gpufleet.cluster.cluster_admission:
        plan: "{{ _gpufleet_plan }}"
        schedule: "{{ _gpufleet_schedule }}"
      when: _gpufleet_plan.precreates_nodes
      run_once: true

    - name: Install flannel
      ansible.builtin.import_role:
        name: gpufleet.cluster.flannel
      vars:
        flannel_pod_subnet: "{{ _derived.flannel_pod_subnet }}"
      when: "'flannel' in _gpufleet_plan.addons"
      run_once: true

    - name: Install Calico
      ansible.builtin.import_role:
        name: gpufleet.cluster.calico
      vars:
        calico_pod_subnet: "{{ _derived.calico_pod_subnet }}"
        calico_tolerated_taints: "{{ _derived.calico_tolerated_taints }}"
      when: "'calico' in _gpufleet_plan.addons"
      run_once: true

    - name: Install Cilium
      ansible.builtin.import_role:
        name: gpufleet.cluster.cilium
      when: "'cilium' in _gpufleet_plan.addons"
      run_once: true

    - name: Let further control planes in
      gpufleet.cluster.kubeadm_sponsor:
        kubeconfig: "{{ gpufleet_kubeconfig }}"
        node_address: "{{ kubeadm_node_address }}"
      when: _gpufleet_plan.joins_control_planes and _is_leader
      any_errors_fatal: true

    - name: Join them, one at a time
      gpufleet.cluster.kubeadm_join:
        kubeconfig: "{{ gpufleet_kubeconfig }}"
        node_name: "{{ kubeadm_node_name }}"
        node_address: "{{ kubeadm_node_address }}"
        ignore_preflight_errors: "{{ kubeadm_ignore_preflight_errors | default([]) }}"
        taints: "{{ kubeadm_registration_taints }}"
        control_plane: true
      when: not _host.joined and 'kube_control_plane' in group_names and not _is_leader
      throttle: 1

    - name: Join RKE or RKE2
      ansible.builtin.include_tasks: tasks/rancher.yml
      when: _gpufleet_plan.adding and 'kubeadm' not in _host.roles

    - name: Join the workers
      ansible.builtin.import_role:
        name: gpufleet.cluster.kubeadm
        tasks_from: join
      when:
        - not _host.joined and 'kube_control_plane' not in group_names and 'kubeadm' in _host.roles
        - inventory_hostname not in _gpufleet_schedule.pending

    - name: Offer the devices
      ansible.builtin.import_tasks: tasks/devices.yml
