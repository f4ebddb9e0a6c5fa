---
- name: Find Python
  gpufleet.cluster.host_python:
  register: _gpufleet_python

- name: Use that Python
  ansible.builtin.set_fact:
    ansible_python_interpreter: "{{ _gpufleet_python.interpreter }}"
  when:
    - _gpufleet_python.interpreter is defined
    - _gpufleet_python.interpreter != ansible_python_interpreter | default('')
