---
- name: Plan
  ansible.builtin.import_playbook: plays/preflight.yml

- name: Prepare the hosts
  ansible.builtin.import_playbook: plays/hosts.yml

- name: Build and prove the cluster
  ansible.builtin.import_playbook: plays/cluster.yml
