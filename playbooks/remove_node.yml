---
- name: Remove nodes
  ansible.builtin.import_playbook: plays/remove_node.yml
  vars:
    _gpufleet_goal: remove
    ansible_pipelining: "{{ hostvars[inventory_hostname].ansible_pipelining | default(true) }}"
