---
# In check mode, a host without Python gets one only in Ansible's temporary folder.
- name: Gather the evidence
  gpufleet.cluster.node_evidence:
  check_mode: true
  timeout: 240
  ignore_errors: true
  register: _gpufleet_evidence

- name: Ask the control planes outside the limit for credentials
  ansible.builtin.import_tasks: credentials.yml
  vars:
    _gpufleet_asked: "{{ ansible_play_hosts_all }}"
