---
ansible:
  playbooks:
    converge: converge.yml
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
