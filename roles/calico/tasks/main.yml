---
- name: Install Calico
  gpufleet.cluster.cluster_addon:
    name: calico
    kubeconfig: "{{ gpufleet_kubeconfig }}"
    version: "{{ calico_version }}"
    repository: "{{ calico_repository }}"
    values: "{{ calico_values }}"
    pod_subnet: "{{ calico_pod_subnet }}"
    tolerated_taints: "{{ calico_tolerated_taints }}"
    timeout: "{{ gpufleet_helm_timeout | default(omit) }}"
    registries: "{{ gpufleet_registries | default([]) }}"
    downloads: "{{ gpufleet_helm_downloads | default(omit) }}"
    kubernetes_version: "{{ _gpufleet_plan.kubernetes_version | default(omit) }}"
  register: _calico_release
