---
- name: Find the cluster
  gpufleet.cluster.cluster_access:
    subject: "{{ _subject }}"
    goal: "{{ _gpufleet_goal }}"
  vars:
    _is_rke: "{{ hostvars[_subject].gpufleet_distribution | default('') == 'rke' }}"
  delegate_to: "{{ hostvars[_subject].rke_host | default('localhost') if _is_rke else 'localhost' }}"
  become: false
  register: _gpufleet_access
  run_once: true
