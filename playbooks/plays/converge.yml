---
- name: Plan
  ansible.builtin.import_playbook: preflight.yml

- name: Prepare the hosts
  ansible.builtin.import_playbook: hosts.yml

- name: Build the cluster
  ansible.builtin.import_playbook: cluster.yml

- name: Prove the cluster
  ansible.builtin.import_playbook: proof.yml
