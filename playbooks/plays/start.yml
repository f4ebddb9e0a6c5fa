---
- name: Check that there is something to do
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the controller and the groups
      gpufleet.cluster.controller_check:
        goal: "{{ _gpufleet_goal }}"
