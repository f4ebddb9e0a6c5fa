---
# Each test file builds its own cluster and has its own inventory, so there is no one converge.
scenario:
  test_sequence: [destroy, create, verify, destroy]
