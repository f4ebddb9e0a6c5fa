---
- name: Add GPU nodes to a cluster that exists
  ansible.builtin.import_playbook: plays/converge.yml
  vars:
    _gpufleet_goal: add
    ansible_pipelining: "{{ hostvars[inventory_hostname].ansible_pipelining | default(true) }}"
