---
- name: List what a closed site must mirror
  ansible.builtin.import_playbook: plays/artifacts.yml
  vars:
    _gpufleet_goal: artifacts
    ansible_pipelining: "{{ hostvars[inventory_hostname].ansible_pipelining | default(true) }}"
