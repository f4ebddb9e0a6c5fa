---
argument_specs:
  main:
    short_description: Installs the GPU Operator from the controller
    options:
      gpufleet_kubeconfig:
        description: The kubeconfig on the controller.
        type: path
        required: true
      gpu_operator_version:
        description: The chart's version, quoted. Without one the installed version stays.
        type: raw
      gpu_operator_repository:
        description: The chart repository's URL.
        type: str
        default: https://helm.ngc.nvidia.com/nvidia
      gpu_operator_values:
        description: Helm values, merged last over the derived ones.
        type: dict
        default: {}
      gpu_operator_owns_driver:
        description: Whether the operator installs the driver. The playbooks derive it.
        type: bool
        default: false
      gpu_operator_owns_toolkit:
        description: Whether the operator installs the toolkit. The playbooks derive it.
        type: bool
        default: false
      gpu_operator_driver_version:
        description: The full version of the operator's driver. The playbooks derive it.
        type: str
      gpu_operator_owns_nfd:
        description: Whether this operator runs Node Feature Discovery, of which a cluster has one. The playbooks
          derive it.
        type: bool
        default: true
      gpu_operator_tolerated_taints:
        description: Taint keys that the operator's Deployments tolerate. The playbooks derive it.
        type: list
        elements: str
        default: []
      gpu_operator_containerd_socket:
        description: containerd's socket, for the operator's toolkit, if it is not in its usual place. The
          playbooks derive it.
        type: str
      gpu_operator_driver_modules:
        description: The kernel modules of the operator's driver. The playbooks derive it.
        type: str
        choices: [auto, open, proprietary]
        default: auto
      gpu_operator_peermem:
        description: Whose RDMA stack its C(nvidia-peermem) is built for. The playbooks derive it.
        type: str
        choices: [none, host, operator]
        default: none
      gpu_operator_toolkit_version:
        description: The full version of the operator's toolkit. The playbooks derive it.
        type: str
      gpu_operator_package_sources:
        description: By file name, the apt or dnf sources from which the operator's driver takes kernel headers.
        type: dict
        default: {}
      gpu_operator_config_maps:
        description: The ConfigMaps of GPU sharing that exist. The playbooks derive it.
        type: list
        elements: str
        default: []
      gpu_operator_gated:
        description: Keeps the operator's new pods off each node until its own are deleted. The playbooks derive
          it.
        type: bool
        default: false
