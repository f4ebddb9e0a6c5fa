---
- name: Start
  ansible.builtin.import_playbook: start.yml

- name: Diagnose the fleet
  hosts: all
  become: true
  gather_facts: false
  strategy: linear
  tasks:
    - name: Gather the evidence
      ansible.builtin.import_tasks: tasks/evidence.yml

    - name: Walk the layers and write the report
      gpufleet.cluster.fleet_doctor:
      delegate_to: "{{ rke_host | default('localhost') }}"
      become: false
      check_mode: true
      run_once: true
