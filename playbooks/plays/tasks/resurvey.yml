---
- name: Survey, and give the GPUs and the ports time to come up
  ansible.builtin.import_tasks: survey.yml
  vars:
    _patience: "{{ _gpufleet_plan.variables.gpufleet_settle_timeout if _is_settling | default(true) else 0 }}"
    _gpufleet_await_gpus: "{{ _patience if _host.host_driver else 0 }}"
    _gpufleet_await_ports: "{{ _patience if _host.rdma else 0 }}"
