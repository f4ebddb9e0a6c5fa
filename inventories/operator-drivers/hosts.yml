---
# The operators' containers own the driver, the toolkit and the RDMA stack.
all:
  vars:
    nvidia_driver_source: operator
    nvidia_driver_version: "580.126.20"
    nvidia_container_toolkit_source: operator
    ofed_source: operator
    # The driver's container fetches kernel headers from here.
    gpu_operator_package_sources:
      site.list: deb https://mirror.example.com/ubuntu noble main

kube_control_plane:
  hosts:
    cp-1:
kube_node:
  children:
    gpu_nodes:
gpu_nodes:
  hosts:
    gpu-[01:04]:
rdma_nodes:
  children:
    gpu_nodes:
