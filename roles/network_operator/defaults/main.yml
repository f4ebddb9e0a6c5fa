---
network_operator_version: null
network_operator_repository: https://helm.ngc.nvidia.com/nvidia
network_operator_values: {}
network_operator_owns_nfd: true
network_operator_tolerated_taints: []
network_operator_owns_driver: false
network_operator_shares: 100
network_operator_image_repository: nvcr.io/nvidia/mellanox
network_operator_policy: {}
network_operator_sriov: false
