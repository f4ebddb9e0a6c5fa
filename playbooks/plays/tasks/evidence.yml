---
# In check mode, a host without Python gets one only in Ansible's temporary folder.
- name: Gather the evidence
  gpufleet.cluster.node_evidence:
  check_mode: true
  timeout: 240
  ignore_errors: true
  register: _gpufleet_evidence
