---
- name: Upgrade the cluster
  ansible.builtin.import_playbook: plays/upgrade.yml
  vars:
    _gpufleet_goal: upgrade
