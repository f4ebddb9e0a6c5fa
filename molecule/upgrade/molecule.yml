---
# The tests build an old cluster and upgrade it.
scenario:
  test_sequence: [destroy, create, verify, destroy]
