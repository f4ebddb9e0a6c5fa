---
- name: Apply the pending changes to the nodes that are drained
  ansible.builtin.import_playbook: plays/converge.yml
  vars:
    _gpufleet_goal: upgrade
