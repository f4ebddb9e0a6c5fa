---
- name: Build and prove the cluster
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

    - name: Label, taint and record the nodes
      gpufleet.cluster.cluster_nodes:
        plan: "{{ _gpufleet_plan }}"
        schedule: "{{ _gpufleet_schedule }}"
      register: _gpufleet_nodes
      run_once: true

    - name: Install the GPU Operator
      ansible.builtin.import_role:
        name: gpufleet.cluster.gpu_operator
      vars:
        gpu_operator_owns_driver: "{{ _derived.gpu_operator_owns_driver }}"
        gpu_operator_owns_toolkit: "{{ _derived.gpu_operator_owns_toolkit }}"
        gpu_operator_driver_version: "{{ _derived.gpu_operator_driver_version }}"
        gpu_operator_containerd_socket: "{{ _derived.gpu_operator_containerd_socket }}"
        gpu_operator_driver_modules: "{{ _derived.gpu_operator_driver_modules }}"
        gpu_operator_peermem: "{{ _derived.gpu_operator_peermem }}"
        gpu_operator_toolkit_version: "{{ _derived.gpu_operator_toolkit_version }}"
        gpu_operator_config_maps: "{{ _gpufleet_nodes.config_maps }}"
        gpu_operator_owns_nfd: "{{ _derived.gpu_operator_owns_nfd }}"
        gpu_operator_tolerated_taints: "{{ _derived.gpu_operator_tolerated_taints }}"
      when: "'gpu_operator' in _gpufleet_plan.addons"
      run_once: true

    - name: Install the standalone device plugin
      ansible.builtin.import_role:
        name: gpufleet.cluster.device_plugin
      vars:
        device_plugin_list_strategy: "{{ _derived.device_plugin_list_strategy }}"
        device_plugin_config_maps: "{{ _gpufleet_nodes.config_maps }}"
        device_plugin_owns_nfd: "{{ _derived.device_plugin_owns_nfd }}"
      when: "'device_plugin' in _gpufleet_plan.addons"
      run_once: true

    - name: Serve the nodes whose driver is too old for CDI
      ansible.builtin.import_role:
        name: gpufleet.cluster.legacy_device_plugin
      vars:
        legacy_device_plugin_namespace: "{{ _derived.legacy_device_plugin_namespace }}"
      when: _gpufleet_nodes.has_legacy_gpus
      run_once: true

    - name: Install the Network Operator
      ansible.builtin.import_role:
        name: gpufleet.cluster.network_operator
      vars:
        network_operator_owns_driver: "{{ _derived.network_operator_owns_driver }}"
        network_operator_sriov: "{{ _gpufleet_nodes.uses_sriov }}"
        network_operator_owns_nfd: "{{ _derived.network_operator_owns_nfd }}"
        network_operator_tolerated_taints: "{{ _derived.network_operator_tolerated_taints }}"
      when: "'network_operator' in _gpufleet_plan.addons"
      run_once: true

    - name: Prove the nodes
      gpufleet.cluster.cluster_proof:
        plan: "{{ _gpufleet_plan }}"
        schedule: "{{ _gpufleet_schedule }}"
        cluster_changed: >-
          {{ [_flannel_release, _calico_release, _cilium_release, _gpufleet_nodes, _gpu_operator_release,
              _device_plugin_release, _network_operator_release, _network_operator_policy]
             | select('changed') | list | length > 0 }}
        pending_devices: "{{ _gpufleet_nodes.pending }}"
        pending_addons: "{{ _gpu_operator_release.pending | default([]) + _network_operator_policy.pending | default([]) }}"
      run_once: true
