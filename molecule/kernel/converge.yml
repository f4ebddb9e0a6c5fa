---
- name: Install the kernel's own RDMA stack
  hosts: vm
  gather_facts: false
  roles:
    - role: gpufleet.cluster.ofed
      vars:
        ofed_source: inbox
