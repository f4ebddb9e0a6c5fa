---
- name: Install Cilium
  gpufleet.cluster.cluster_addon:
    name: cilium
    kubeconfig: "{{ gpufleet_kubeconfig }}"
    version: "{{ cilium_version }}"
    repository: "{{ cilium_repository }}"
    values: "{{ cilium_values }}"
    timeout: "{{ gpufleet_helm_timeout | default(omit) }}"
    registries: "{{ gpufleet_registries | default([]) }}"
    downloads: "{{ gpufleet_helm_downloads | default(omit) }}"
    kubernetes_version: "{{ _gpufleet_plan.kubernetes_version | default(omit) }}"
  register: _cilium_release
