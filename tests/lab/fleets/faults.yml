---
machines:
  - {name: cp-1, groups: [kube_control_plane]}
  - {name: gpu-1, profile: v100-ib, groups: [kube_node, gpu_nodes, rdma_nodes]}
  - {name: gpu-2, profile: v100-ib}
