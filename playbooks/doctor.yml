---
- name: Diagnose the fleet
  ansible.builtin.import_playbook: plays/doctor.yml
  vars:
    _gpufleet_goal: doctor
    ansible_pipelining: "{{ hostvars[inventory_hostname].ansible_pipelining | default(true) }}"
