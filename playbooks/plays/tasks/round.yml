---
- name: Wait for jobs and drain the next batch
  gpufleet.cluster.upgrade_roll:
    plan: "{{ _gpufleet_plan }}"
    stage: drain
  register: _gpufleet_batch
  run_once: true

- name: Upgrade the batch
  ansible.builtin.include_tasks: batch.yml
  when: inventory_hostname in _gpufleet_batch.hosts

- name: Leave out the nodes that are through
  ansible.builtin.meta: end_host
  when: inventory_hostname in _gpufleet_batch.hosts or inventory_hostname not in _gpufleet_batch.staying
