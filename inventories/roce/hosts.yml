---
# A100 servers with two RoCE rails and a storage card. Pods get an address on each rail.
all:
  vars:
    gpufleet_cni: cilium

kube_control_plane:
  hosts:
    cp-1:
kube_node:
  children:
    a100:
gpu_nodes:
  children:
    a100:
rdma_nodes:
  children:
    a100:

a100:
  hosts:
    gpu-[01:04]:
  vars:
    gpufleet_rdma_storage_pool: true
    gpufleet_networks:
      rail0: {type: macvlan, interface: ens1np0, subnet: 10.10.0.0/16, mtu: 9000}
      rail1: {type: macvlan, interface: ens2np0, subnet: 10.11.0.0/16, mtu: 9000}
