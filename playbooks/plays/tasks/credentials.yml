---
- name: Ask the control planes for the cluster's credentials
  gpufleet.cluster.cluster_credentials:
    control_plane: "{{ item }}"
    only_ours: "{{ _gpufleet_goal in ['site', 'reset'] }}"
  delegate_to: "{{ item }}"
  loop: "{{ groups.kube_control_plane | default([]) | difference(_gpufleet_asked | default([])) }}"
  run_once: true
