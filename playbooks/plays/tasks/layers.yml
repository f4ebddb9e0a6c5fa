---
- name: Install the RDMA stack
  ansible.builtin.import_role:
    name: gpufleet.cluster.ofed
  when: "'ofed' in _host.roles"
  vars:
    ofed_source: "{{ _host.variables.ofed_source }}"
    ofed_subnet_manager: "{{ _host.variables.ofed_subnet_manager }}"
    ofed_peer_versions: "{{ _host.variables.ofed_peer_versions }}"

- name: Install the NVIDIA driver
  ansible.builtin.import_role:
    name: gpufleet.cluster.nvidia_driver
  when: _host.gpu
  vars:
    nvidia_driver_source: "{{ _host.variables.nvidia_driver_source }}"
    nvidia_driver_gpudirect: "{{ _host.variables.nvidia_driver_gpudirect }}"
    nvidia_driver_peer_versions: "{{ _host.variables.nvidia_driver_peer_versions }}"

- name: Install the container toolkit
  ansible.builtin.import_role:
    name: gpufleet.cluster.nvidia_container_toolkit
  when: _host.gpu
  vars:
    nvidia_container_toolkit_source: "{{ _host.variables.nvidia_container_toolkit_source }}"
    nvidia_container_toolkit_isolate: "{{ _host.variables.nvidia_container_toolkit_isolate }}"
    nvidia_container_toolkit_accept_mounts: "{{ _host.variables.nvidia_container_toolkit_accept_mounts }}"
    nvidia_container_toolkit_peer_versions: "{{ _host.variables.nvidia_container_toolkit_peer_versions }}"
    nvidia_container_toolkit_driver_root: "{{ _host.variables.nvidia_container_toolkit_driver_root }}"

- name: Install containerd
  ansible.builtin.import_role:
    name: gpufleet.cluster.containerd
  when: "'containerd' in _host.roles"
  vars:
    containerd_peer_versions: "{{ _host.variables.containerd_peer_versions }}"
    containerd_nvidia_runtime: "{{ _host.variables.containerd_nvidia_runtime }}"
    containerd_sandbox_image: "{{ _host.variables.containerd_sandbox_image }}"
    containerd_unlimited_locked_memory: "{{ _host.variables.containerd_unlimited_locked_memory }}"

- name: Install kube-vip
  ansible.builtin.import_role:
    name: gpufleet.cluster.kube_vip
  when: "'kube_vip' in _host.roles"
  vars:
    kube_vip_interface: "{{ _host.variables.kube_vip_interface }}"
    kube_vip_founder: "{{ _host.variables.kube_vip_founder }}"

- name: Install Kubernetes
  ansible.builtin.import_role:
    name: gpufleet.cluster.kubeadm
  when: "'kubeadm' in _host.roles"
  vars:
    kubeadm_peer_versions: ["{{ _gpufleet_schedule.kubernetes_version }}"]
    kubeadm_firewall_ports: "{{ _host.variables.kubeadm_firewall_ports }}"
    kubeadm_firewall_networks: "{{ _host.variables.kubeadm_firewall_networks }}"
    kubeadm_host_names: "{{ _host.variables.kubeadm_host_names }}"

- name: Install Docker
  ansible.builtin.import_role:
    name: gpufleet.cluster.docker
  when: "'docker' in _host.roles"
  vars:
    docker_version: "{{ _host.variables.docker_version }}"
    docker_peer_versions: "{{ _host.variables.docker_peer_versions }}"
    docker_nvidia_runtime: "{{ _host.variables.docker_nvidia_runtime }}"
    docker_unlimited_locked_memory: "{{ _host.variables.docker_unlimited_locked_memory }}"

- name: Prepare for RKE
  ansible.builtin.import_role:
    name: gpufleet.cluster.rke
  when: "'rke' in _host.roles"
  vars:
    rke_user: "{{ _host.variables.rke_user }}"
    rke_public_keys: "{{ _host.variables.rke_public_keys }}"
    rke_signs_with_sha1: "{{ _host.variables.rke_signs_with_sha1 }}"
    rke_allow_swap: "{{ _host.variables.rke_allow_swap }}"
    rke_firewall_ports: "{{ _host.variables.rke_firewall_ports }}"
    rke_firewall_networks: "{{ _host.variables.rke_firewall_networks }}"

- name: Install RKE2
  ansible.builtin.import_role:
    name: gpufleet.cluster.rke2
  when: "'rke2' in _host.roles"
  vars:
    rke2_release: "{{ _host.variables.rke2_release }}"
    rke2_nvidia_default_runtime: "{{ _host.variables.rke2_nvidia_default_runtime }}"
    rke2_unlimited_locked_memory: "{{ _host.variables.rke2_unlimited_locked_memory }}"
    rke2_firewall_ports: "{{ _host.variables.rke2_firewall_ports }}"
    rke2_firewall_networks: "{{ _host.variables.rke2_firewall_networks }}"
