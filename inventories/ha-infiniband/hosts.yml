---
# Three control planes behind kube-vip, and H100 servers with a pool for each InfiniBand rail.
all:
  vars:
    kube_vip_address: 192.0.2.10
    kubeadm_certificate_names: [api.example.com]
    gpufleet_cni: calico

kube_control_plane:
  hosts:
    cp-[1:3]:
kube_node:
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
    gpu-[01:08]:
  vars:
    gpufleet_rdma_per_rail: true
    gpufleet_networks:
      ib: {type: ipoib, interface: ibp26s0, subnet: 10.10.0.0/16}
    kubeadm_kubelet_settings:
      topologyManagerPolicy: best-effort
      runtimeRequestTimeout: 15m
