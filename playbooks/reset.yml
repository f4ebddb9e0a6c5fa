---
- name: Take the cluster down
  ansible.builtin.import_playbook: plays/reset.yml
  vars:
    _gpufleet_goal: reset
    ansible_pipelining: "{{ hostvars[inventory_hostname].ansible_pipelining | default(true) }}"
