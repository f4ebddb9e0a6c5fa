---
- name: Add GPU nodes
  ansible.builtin.import_playbook: playbooks/add_gpu_node.yml
