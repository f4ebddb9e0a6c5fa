---
machines:
  - name: cp-1
    groups: [kube_control_plane]
  - name: gpu-1
    profile: h100-ib
    groups: [kube_node, gpu_nodes, rdma_nodes]
    vars:
      gpufleet_node_labels: {example.com/rack: r1}
      gpufleet_node_taints: ["example.com/team=research:NoSchedule"]
  - name: gpu-2
    profile: h100-ib
    groups: [kube_node, gpu_nodes, rdma_nodes]
    vars: {ansible_user: ops, ofed_source: inbox}
  - name: cpu-1
    groups: [kube_node]
    vars: {containerd_source: distro}
  # Spares, which the tests add.
  - {name: gpu-3, profile: h100-ib}
  - {name: gpu-4, profile: h100-ib}
  - {name: gpu-5, profile: h100-ib}
