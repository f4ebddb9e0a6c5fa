---
- name: Build the cluster
  ansible.builtin.import_playbook: plays/converge.yml
  vars:
    _gpufleet_goal: site
