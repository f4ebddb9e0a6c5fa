---
- name: Start
  ansible.builtin.import_playbook: start.yml

- name: Verify the fleet
  hosts: all
  become: true
  gather_facts: false
  strategy: linear
  tasks:
    - name: Gather the evidence
      ansible.builtin.import_tasks: tasks/evidence.yml

    - name: Run the workloads and write the report
      gpufleet.cluster.fleet_verify:
        dry: "{{ ansible_check_mode }}"
      delegate_to: "{{ rke_host | default('localhost') }}"
      become: false
      check_mode: true
      run_once: true
