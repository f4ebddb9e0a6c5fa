---
gpu_operator_version: null
gpu_operator_repository: https://helm.ngc.nvidia.com/nvidia
gpu_operator_values: {}
gpu_operator_owns_driver: false
gpu_operator_owns_toolkit: false
gpu_operator_driver_version: null
gpu_operator_owns_nfd: true
gpu_operator_tolerated_taints: []
gpu_operator_containerd_socket: null
gpu_operator_driver_modules: auto
gpu_operator_peermem: none
gpu_operator_toolkit_version: null
gpu_operator_package_sources: {}
gpu_operator_config_maps: []
gpu_operator_gated: false
