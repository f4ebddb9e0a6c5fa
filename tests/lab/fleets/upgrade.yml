---
machines:
  - {name: cp-1, groups: [kube_control_plane]}
  - {name: gpu-1, profile: h100-ib, groups: [kube_node, gpu_nodes, rdma_nodes]}
  - {name: gpu-2, profile: h100-ib, groups: [kube_node, gpu_nodes, rdma_nodes]}
  - {name: t4-1, profile: t4, groups: [kube_node, gpu_nodes]}
