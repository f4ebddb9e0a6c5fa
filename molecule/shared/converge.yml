---
- name: Converge
  ansible.builtin.import_playbook: gpufleet.cluster.site
