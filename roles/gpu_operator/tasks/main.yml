---
- name: Install the GPU Operator
  gpufleet.cluster.cluster_addon:
    name: gpu_operator
    kubeconfig: "{{ gpufleet_kubeconfig }}"
    version: "{{ gpu_operator_version }}"
    repository: "{{ gpu_operator_repository }}"
    values: "{{ gpu_operator_values }}"
    owns_driver: "{{ gpu_operator_owns_driver }}"
    owns_toolkit: "{{ gpu_operator_owns_toolkit }}"
    driver_version: "{{ gpu_operator_driver_version }}"
    containerd_socket: "{{ gpu_operator_containerd_socket }}"
    owns_nfd: "{{ gpu_operator_owns_nfd }}"
    tolerated_taints: "{{ gpu_operator_tolerated_taints }}"
    driver_modules: "{{ gpu_operator_driver_modules }}"
    peermem: "{{ gpu_operator_peermem }}"
    toolkit_version: "{{ gpu_operator_toolkit_version }}"
    package_sources: "{{ gpu_operator_package_sources }}"
    config_maps: "{{ gpu_operator_config_maps }}"
    gated: "{{ gpu_operator_gated }}"
    timeout: "{{ gpufleet_helm_timeout | default(omit) }}"
    registries: "{{ gpufleet_registries | default([]) }}"
    downloads: "{{ gpufleet_helm_downloads | default(omit) }}"
    kubernetes_version: "{{ _gpufleet_plan.kubernetes_version | default(omit) }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
  register: _gpu_operator_release
