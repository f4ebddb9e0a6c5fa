---
machines:
  - {name: cp-1, groups: [kube_control_plane]}
  - {name: gpu-1, system: ubuntu2404, profile: t4, groups: [kube_node, gpu_nodes]}
  - {name: gpu-2, system: ubuntu2404, profile: t4, groups: [kube_node, gpu_nodes]}
