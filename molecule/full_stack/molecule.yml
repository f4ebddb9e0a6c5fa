---
# The tests build one cluster, grow it, take it down and build another.
scenario:
  test_sequence: [destroy, create, verify, destroy]
