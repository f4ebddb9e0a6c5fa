---
# One machine that is the control plane and runs the GPU pods.
kube_control_plane:
  hosts:
    gpu-1:
kube_node:
  hosts:
    gpu-1:
gpu_nodes:
  hosts:
    gpu-1:
