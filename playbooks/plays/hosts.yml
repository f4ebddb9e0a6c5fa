---
- name: Install the host layers
  hosts: "~^(kube_control_plane|kube_node|gpu_nodes|rdma_nodes|subnet_managers)$"
  become: true
  gather_facts: false
  strategy: linear
  vars:
    _host: "{{ _gpufleet_plan.hosts[inventory_hostname] }}"
    _derived: "{{ _host.variables }}"
    gpufleet_disturb: "{{ _host.disturb }}"
  pre_tasks:
    - name: Leave out the hosts that have nothing to change
      ansible.builtin.meta: end_host
      when: inventory_hostname not in _gpufleet_schedule.changing | default([])
  roles:
    - role: gpufleet.cluster.ofed
      when: "'ofed' in _host.roles"
      vars:
        ofed_subnet_manager: "{{ _derived.ofed_subnet_manager }}"
        ofed_peer_versions: "{{ _derived.ofed_peer_versions }}"
    - role: gpufleet.cluster.nvidia_driver
      when: _host.gpu
      vars:
        nvidia_driver_source: "{{ _derived.nvidia_driver_source }}"
        nvidia_driver_gpudirect: "{{ _derived.nvidia_driver_gpudirect }}"
        nvidia_driver_peer_versions: "{{ _derived.nvidia_driver_peer_versions }}"
    - role: gpufleet.cluster.nvidia_container_toolkit
      when: _host.gpu
      vars:
        nvidia_container_toolkit_source: "{{ _derived.nvidia_container_toolkit_source }}"
        nvidia_container_toolkit_isolate: "{{ _derived.nvidia_container_toolkit_isolate }}"
        nvidia_container_toolkit_accept_mounts: "{{ _derived.nvidia_container_toolkit_accept_mounts }}"
        nvidia_container_toolkit_peer_versions: "{{ _derived.nvidia_container_toolkit_peer_versions }}"
        nvidia_container_toolkit_driver_root: "{{ _derived.nvidia_container_toolkit_driver_root }}"
    - role: gpufleet.cluster.containerd
      when: "'containerd' in _host.roles"
      vars:
        containerd_peer_versions: "{{ _derived.containerd_peer_versions }}"
        containerd_nvidia_runtime: "{{ _derived.containerd_nvidia_runtime }}"
        containerd_sandbox_image: "{{ _derived.containerd_sandbox_image }}"
        containerd_unlimited_locked_memory: "{{ _derived.containerd_unlimited_locked_memory }}"
    - role: gpufleet.cluster.kube_vip
      when: "'kube_vip' in _host.roles"
      vars:
        kube_vip_interface: "{{ _derived.kube_vip_interface }}"
        kube_vip_founder: "{{ _derived.kube_vip_founder }}"
    - role: gpufleet.cluster.kubeadm
      when: "'kubeadm' in _host.roles"
      vars:
        kubeadm_peer_versions: "{{ _derived.kubeadm_peer_versions }}"
        kubeadm_firewall_ports: "{{ _derived.kubeadm_firewall_ports }}"
        kubeadm_firewall_networks: "{{ _derived.kubeadm_firewall_networks }}"
        kubeadm_host_names: "{{ _derived.kubeadm_host_names }}"
    - role: gpufleet.cluster.docker
      when: "'docker' in _host.roles"
      vars:
        docker_version: "{{ _derived.docker_version }}"
        docker_peer_versions: "{{ _derived.docker_peer_versions }}"
        docker_nvidia_runtime: "{{ _derived.docker_nvidia_runtime }}"
        docker_unlimited_locked_memory: "{{ _derived.docker_unlimited_locked_memory }}"
    - role: gpufleet.cluster.rke
      when: "'rke' in _host.roles"
      vars:
        rke_user: "{{ _derived.rke_user }}"
        rke_public_keys: "{{ _derived.rke_public_keys }}"
        rke_allow_swap: "{{ _derived.rke_allow_swap }}"
        rke_firewall_ports: "{{ _derived.rke_firewall_ports }}"
        rke_firewall_networks: "{{ _derived.rke_firewall_networks }}"
    - role: gpufleet.cluster.rke2
      when: "'rke2' in _host.roles"
      vars:
        rke2_release: "{{ _derived.rke2_release }}"
        rke2_nvidia_default_runtime: "{{ _derived.rke2_nvidia_default_runtime }}"
        rke2_unlimited_locked_memory: "{{ _derived.rke2_unlimited_locked_memory }}"
        rke2_firewall_ports: "{{ _derived.rke2_firewall_ports }}"
        rke2_firewall_networks: "{{ _derived.rke2_firewall_networks }}"
  tasks:
    - name: Reboot one host of each hardware kind
      ansible.builtin.reboot:
        reboot_timeout: "{{ _gpufleet_plan.variables.gpufleet_reboot_timeout }}"
      when: inventory_hostname in _gpufleet_schedule.first_reboots
      any_errors_fatal: true

    - name: Reboot the others
      ansible.builtin.reboot:
        reboot_timeout: "{{ _gpufleet_plan.variables.gpufleet_reboot_timeout }}"
      when: inventory_hostname in _gpufleet_schedule.other_reboots

    - name: Survey again, since drivers bring new devices and names
      ansible.builtin.import_tasks: tasks/survey.yml
      when: not ansible_check_mode
      vars:
        _patience: "{{ 0 if inventory_hostname in _gpufleet_schedule.pending else _gpufleet_plan.variables.gpufleet_settle_timeout }}"
        _gpufleet_await_gpus: "{{ _patience if _host.host_driver else 0 }}"
        _gpufleet_await_ports: "{{ _patience if _host.rdma else 0 }}"
