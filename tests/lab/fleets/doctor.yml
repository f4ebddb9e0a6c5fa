---
machines:
  - {name: cp-1, groups: [kube_control_plane]}
  - {name: gpu-1, profile: h100-ib, groups: &gpu [kube_node, gpu_nodes, rdma_nodes]}
  - {name: gpu-2, profile: h100-ib, groups: *gpu}
  - {name: gpu-3, profile: h100-ib, groups: *gpu}
  - {name: gpu-4, profile: h100-ib, groups: *gpu}
