---
- name: Remove the lab's hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab, clear]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
