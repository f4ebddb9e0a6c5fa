---
# The tests build a cluster whose driver is the operator's, and upgrade that.
scenario:
  test_sequence: [destroy, create, verify, destroy]
