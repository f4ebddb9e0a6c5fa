---
- name: Find the cluster
  gpufleet.cluster.cluster_access:
    subject: "{{ _subject }}"
    goal: "{{ _gpufleet_goal }}"
  vars:
    _is_rke: "{{ hostvars[_subject].gpufleet_distribution | default('') == 'rke' }}"
    _control_plane: "{{ groups.kube_control_plane | default([]) | first | default('localhost') }}"
  # It connects only if it has no kubeconfig.
  delegate_to: "{{ hostvars[_subject].rke_host | default('localhost') if _is_rke else _control_plane }}"
  become: "{{ not _is_rke }}"
  register: _gpufleet_access
  run_once: true
