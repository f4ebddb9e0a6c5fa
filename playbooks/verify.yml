---
- name: Verify the fleet
  ansible.builtin.import_playbook: plays/verify.yml
  vars:
    _gpufleet_goal: verify
    ansible_pipelining: "{{ hostvars[inventory_hostname].ansible_pipelining | default(true) }}"
