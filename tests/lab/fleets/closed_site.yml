---
# The scenario's inventory gives the groups.
machines:
  - {name: cp-1}
  - {name: gpu-1, profile: v100-ib}
  - {name: bastion}
