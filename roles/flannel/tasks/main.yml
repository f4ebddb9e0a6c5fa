---
- name: Install flannel
  gpufleet.cluster.cluster_addon:
    name: flannel
    kubeconfig: "{{ gpufleet_kubeconfig }}"
    version: "{{ flannel_version }}"
    repository: "{{ flannel_repository }}"
    values: "{{ flannel_values }}"
    pod_subnet: "{{ flannel_pod_subnet }}"
    timeout: "{{ gpufleet_helm_timeout | default(omit) }}"
    registries: "{{ gpufleet_registries | default([]) }}"
    downloads: "{{ gpufleet_helm_downloads | default(omit) }}"
    kubernetes_version: "{{ _gpufleet_plan.kubernetes_version | default(omit) }}"
  register: _flannel_release
