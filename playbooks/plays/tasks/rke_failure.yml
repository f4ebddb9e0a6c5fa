---
# A task of its own, since Ansible does not count the changes of one that fails.
- name: Stop if rke failed
  ansible.builtin.fail:
    msg: "{{ _gpufleet_rke_run.rke_failure }}"
  when: _gpufleet_rke_run.rke_failure | default(none) is not none
  run_once: true
