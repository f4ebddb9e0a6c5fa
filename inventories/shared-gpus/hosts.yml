---
# A100 80GB servers, each group divided in its own way.
kube_control_plane:
  hosts:
    cp-1:
kube_node:
  children:
    gpu_nodes:
gpu_nodes:
  children:
    notebooks:
    serving:
    partitioned:
    custom:

notebooks:
  hosts:
    gpu-1:
  vars:
    gpufleet_time_slicing: 4
    gpufleet_rename_shared: true
serving:
  hosts:
    gpu-2:
  vars:
    gpufleet_mps: 2
partitioned:
  hosts:
    gpu-3:
  vars:
    gpufleet_mig_layout: all-1g.10gb
custom:
  hosts:
    gpu-4:
  vars:
    gpufleet_mig_layout:
      - {gpus: [0], profiles: {3g.40gb: 1, 1g.10gb: 3}}
