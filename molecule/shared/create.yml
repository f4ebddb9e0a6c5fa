---
- name: Boot the lab's hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab, up, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
