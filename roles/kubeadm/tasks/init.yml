---
- name: Create the cluster
  ansible.builtin.import_tasks: control_plane.yml
- name: Save its kubeconfig
  ansible.builtin.import_tasks: kubeconfig.yml
