---
- name: Start
  ansible.builtin.import_playbook: start.yml

- name: List what a closed site must mirror
  hosts: all
  become: true
  gather_facts: false
  strategy: linear
  tasks:
    - name: Gather the evidence
      ansible.builtin.import_tasks: tasks/evidence.yml

    - name: Write the lists
      gpufleet.cluster.fleet_artifacts:
      delegate_to: "{{ rke_host | default('localhost') }}"
      become: false
      check_mode: true
      run_once: true
