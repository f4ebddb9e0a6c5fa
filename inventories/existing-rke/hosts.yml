---
# For add_gpu_node. The cluster's old nodes stay out of the inventory.
all:
  vars:
    gpufleet_distribution: rke
    rke_config: ~/cluster/rancher_v2.yaml

gpu_nodes:
  hosts:
    gpu-1:
      ansible_user: root
      gpufleet_node_taints: ["nvidia.com/gpu=present:NoSchedule"]
