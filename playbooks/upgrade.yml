---
- name: Apply the pending changes to the nodes that are drained
  ansible.builtin.import_playbook: site.yml
  vars:
    _gpufleet_upgrading: true
