---
# The tests plant faults in a healthy cluster, several at a time.
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
