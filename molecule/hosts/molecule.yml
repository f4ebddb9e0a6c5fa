---
scenario:
  test_sequence: [destroy, create, verify bare, converge, idempotence, verify, destroy]
