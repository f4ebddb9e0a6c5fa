---
# The tests install the collection, and build a cluster behind a bastion from a private registry.
scenario:
  test_sequence: [destroy, create, verify, destroy]
