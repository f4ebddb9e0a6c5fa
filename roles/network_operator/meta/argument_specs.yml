---
argument_specs:
  main:
    short_description: Installs the Network Operator from the controller, and a NicClusterPolicy for the HCAs
      that are recorded on the Nodes
    options:
      gpufleet_kubeconfig:
        description: The kubeconfig on the controller.
        type: path
        required: true
      network_operator_version:
        description: The chart's version, quoted. Without one the installed version stays.
        type: raw
      network_operator_repository:
        description: The chart repository's URL.
        type: str
        default: https://helm.ngc.nvidia.com/nvidia
      network_operator_values:
        description: Helm values, merged last over the derived ones.
        type: dict
        default: {}
      network_operator_owns_nfd:
        description: Whether this operator runs Node Feature Discovery, of which a cluster has one. The playbooks
          derive it.
        type: bool
        default: true
      network_operator_tolerated_taints:
        description: Taint keys that the operator's Deployments tolerate. The playbooks derive it.
        type: list
        elements: str
        default: []
      network_operator_owns_driver:
        description: Whether the operator runs the RDMA driver, in a container. The playbooks derive it.
        type: bool
        default: false
      network_operator_shares:
        description: How many pods on a node can use a pool at once.
        type: int
        default: 100
      network_operator_image_repository:
        description: Where the RDMA plugin's image is.
        type: str
        default: nvcr.io/nvidia/mellanox
      network_operator_policy:
        description: Merged last over the NicClusterPolicy's spec.
        type: dict
        default: {}
      network_operator_sriov:
        description: Whether the SR-IOV operator runs. The playbooks derive it.
        type: bool
        default: false
