---
- name: Upgrade the cluster
  ansible.builtin.import_playbook: plays/upgrade.yml
  vars:
    _gpufleet_goal: upgrade
    ansible_pipelining: "{{ hostvars[inventory_hostname].ansible_pipelining | default(true) }}"
