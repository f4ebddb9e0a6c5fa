---
# The tests cut runs short in many ways, and run them again.
scenario:
  test_sequence: [destroy, create, verify, destroy]
