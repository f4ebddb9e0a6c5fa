---
# Only the groups are needed. Every variable here is optional.
all:
  vars:
    ansible_user: ops
    kubeadm_version: "1.36"
    containerd_registry_mirrors:
      nvcr.io: [https://registry.example.com]

kube_control_plane:
  hosts:
    cp-1:

kube_node:
  hosts:
    cpu-1:
  children:
    h100:

gpu_nodes:
  children:
    h100:

rdma_nodes:
  children:
    h100:

h100:
  hosts:
    gpu-[01:04]:
  vars:
    nvidia_driver_version: "595"
    ofed_version: "3.5.0"
    gpufleet_node_labels:
      example.com/pool: training
    gpufleet_node_taints: ["nvidia.com/gpu=present:NoSchedule"]
