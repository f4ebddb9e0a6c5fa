---
- name: Build the cluster
  ansible.builtin.import_playbook: plays/converge.yml
  vars:
    _gpufleet_goal: site
    ansible_pipelining: "{{ hostvars[inventory_hostname].ansible_pipelining | default(true) }}"
