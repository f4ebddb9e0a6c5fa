---
- name: Check that there is something to do
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Refuse an empty inventory
      ansible.builtin.fail:
        msg: The inventory has no host, and so no cluster's variables. Check -i.
      when: groups.all | length == 0
