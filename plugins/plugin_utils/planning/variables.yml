---
# The variables that belong to no one role. Each role's own are in its meta/argument_specs.yml.
# Those under `cluster` must be the same on every host.
cluster:
  gpufleet_distribution:
    description: The kind of cluster. C(site) builds only kubeadm clusters.
    type: str
    choices: [kubeadm, rke, rke2]
    default: kubeadm
  gpufleet_runtime:
    description: The container runtime, which is Docker for RKE and containerd for the others. Any other is refused.
    type: str
    choices: [containerd, docker]
  gpufleet_gpu_stack:
    description: What offers the GPUs to Kubernetes. By default what the cluster has; or else the operator, or the
      standalone plugin where the cluster is too old for that.
    type: str
    choices: [operator, device_plugin, existing]
  gpufleet_kubeconfig:
    description: The kubeconfig on the controller. By default C(.gpufleet/INVENTORY.kubeconfig) beside the inventory, or
      for a cluster that others built RKE's own, or the first control plane's.
    type: path
  rke_config:
    description: The RKE cluster's YAML file, with its state and kubeconfig beside it.
    type: str
  rke_host:
    description: The inventory host that has O(rke_config) and runs C(rke). By default the controller.
    type: str
  rke_program:
    description: The C(rke) that last ran on this cluster. A name is looked for on the PATH and beside O(rke_config).
    type: str
    default: rke
  gpufleet_remove:
    description: The hosts or Nodes that C(remove_node) removes, as a list or with commas.
    type: list
    elements: str
  gpufleet_drain_timeout:
    description: Seconds for a node's pods to be evicted.
    type: int
    default: 600
  gpufleet_helm_downloads:
    description: Where Helm is fetched from if the controller has none.
    type: str
    default: https://get.helm.sh
  gpufleet_proof_image:
    description: The proof pod's image on GPU nodes.
    type: str
    default: nvcr.io/nvidia/cuda:12.4.1-base-ubuntu22.04
  gpufleet_proof_legacy_image:
    description: The proof pod's image on GPU nodes with a driver below 450.
    type: str
    default: nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda10.2
  gpufleet_proof_plain_image:
    description: The proof pod's image on other nodes.
    type: str
    default: registry.k8s.io/e2e-test-images/busybox:1.36.1-1
  gpufleet_proof_timeout:
    description: Seconds for all nodes to offer their resources and run their proof pods.
    type: int
    default: 900
  gpufleet_reboot_timeout:
    description: Seconds for a host to come back from its reboot.
    type: int
    default: 1800
  gpufleet_settle_timeout:
    description: Seconds for the ports and the NVSwitch fabric of a changed host to come up.
    type: int
    default: 180
  gpufleet_cni:
    description: The pod network, which cannot change later. By default what the cluster has, or else flannel.
    type: str
    choices: [flannel, calico, cilium, none]
  gpufleet_confirm:
    description: The cluster's name, without which C(reset) does nothing.
    type: str
  gpufleet_helm_timeout:
    description: Seconds for an add-on's new version to come up, after which it is rolled back.
    type: int
    default: 600
  gpufleet_upgrade_batch:
    description: How many workers C(upgrade) takes at once, as a count or a share.
    type: raw
    default: 10%
  gpufleet_job_timeout:
    description: Seconds that C(upgrade) and C(remove_node) wait for a node's jobs before they put it back in service.
    type: int
    default: 3600
  gpufleet_evictable_owners:
    description: The kinds of owner whose pods C(upgrade) and C(remove_node) evict, whatever those run. C(Pod) stands for
      bare pods.
    type: list
    elements: str
    default:
      - ReplicaSet
  gpufleet_upgrade_sick:
    description: Makes C(upgrade) take the nodes that were sick before it too, after all others.
    type: bool
    default: false
  gpufleet_report_folder:
    description: Where C(doctor), C(verify) and C(artifacts) write. By default beside the kubeconfig.
    type: path
  gpufleet_verify_cuda_image:
    description: An image with the CUDA sample C(vectorAdd).
    type: str
    default: nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0-ubuntu22.04
  gpufleet_verify_rdma_image:
    description: An image with C(ib_write_bw) and C(prlimit).
    type: str
    default: ghcr.io/coreweave/nccl-tests:12.9.1-devel-ubuntu22.04-nccl2.30.4-1-2eedd7c
  gpufleet_verify_nccl_image:
    description: An image with PyTorch, NCCL and the verbs libraries.
    type: str
    default: nvcr.io/nvidia/pytorch:25.08-py3
  gpufleet_verify_dcgm_image:
    description: An image with C(dcgmi).
    type: str
    default: nvcr.io/nvidia/cloud-native/dcgm:4.6.0-1-ubuntu24.04
  gpufleet_verify_dcgm_level:
    description: The level of DCGM's diagnostic, from 1 to 4; level 3 is a load test. With 0 it does not
      run.
    type: int
    default: 0
  gpufleet_verify_bandwidth_floor:
    description: The percentage of a rail's link rate that it must reach.
    type: int
    default: 75
  gpufleet_verify_nccl_floor:
    description: The percentage of a node's link rates, summed, that the all-reduce's bus bandwidth must
      reach.
    type: int
    default: 50
  gpufleet_verify_timeout:
    description: Seconds for each round of Jobs, with the pull of its image.
    type: int
    default: 1800
  gpufleet_registries:
    description: Private registries, each with its C(name), and any of C(ca) as PEM text, C(username) and
      C(password).
    type: list
    elements: dict
    default: []
  gpufleet_api_via:
    description: An inventory host, such as a bastion, through whose SSH the controller reaches the API.
    type: str
  gpufleet_check_mirror:
    description: Makes C(artifacts) fail for whatever the inventory's mirrors lack, and for a key that hosts would refuse.
    type: bool
    default: false
host:
  gpufleet_node_labels:
    description: The node's labels. Kubespray's C(node_labels) is read too.
    type: dict
    default: {}
  gpufleet_node_taints:
    description: The node's taints, each C(key=value:Effect). Kubespray's C(node_taints) is read too.
    type: list
    elements: str
    default: []
  gpufleet_hca_roles:
    description: Roles that replace the detected ones, by an HCA's PCI address, name or interface.
    type: dict
    default: {}
  gpufleet_time_slicing:
    description: How many pods share each GPU or MIG device by turns.
    type: int
  gpufleet_mps:
    description: How many pods share each GPU through MPS.
    type: int
  gpufleet_rename_shared:
    description: Adds C(.shared) to the names of shared resources.
    type: bool
    default: false
  gpufleet_mig_layout:
    description: A name such as C(all-1g.10gb) or C(all-balanced); or the count of each profile on every GPU;
      or a list of C(gpus) with their C(profiles).
    type: raw
  gpufleet_mig_strategy:
    description: How MIG devices are offered. By default C(single) if all are alike.
    type: str
    choices: [single, mixed]
  gpufleet_plugin_config:
    description: Merged last over the node's device plugin config.
    type: dict
    default: {}
  gpufleet_rdma_per_rail:
    description: Gives each compute HCA a pool of its own.
    type: bool
    default: false
  gpufleet_rdma_storage_pool:
    description: Offers the storage HCAs as C(rdma/rdma_storage).
    type: bool
    default: false
  gpufleet_rdma_pools:
    description: By name, the shared plugin's selectors of the pools that replace the generated ones.
    type: dict
    default: {}
  gpufleet_networks:
    description: By name, the secondary networks that pods on this host may join.
    type: dict
    default: {}
  gpufleet_proxy:
    description: The HTTP proxy for the host's packages and images. The controller uses its own environment.
    type: str
  gpufleet_no_proxy:
    description: Names and networks that are reached without the proxy.
    type: list
    elements: str
    default: []
  gpufleet_epel_repository:
    description: Where RHEL and its kin get C(dkms), and nothing else, if their own sources lack it.
    type: str
    default: https://dl.fedoraproject.org/pub/epel
  gpufleet_vault_repository:
    description: Where CentOS 7 gets its own packages if its stock repositories are dead.
    type: str
    default: https://vault.centos.org
  gpufleet_python_url:
    description: The private Python for a host that has none of 3.9 or newer, as a C(.tar.gz) with C(bin/python3) in one
      folder. By default python-build-standalone's 3.12.12. The controller fetches it.
    type: str
  gpufleet_python_checksum:
    description: Its SHA-256, if it is not a copy of the default.
    type: str
  gpufleet_disturb:
    description: Lets a role that is used alone disturb a node that is in a cluster. The playbooks ignore it.
    type: bool
    default: false
  gpufleet_system:
    description: For C(artifacts), the system of a host that it cannot reach, like C(ubuntu 24.04 noble
      x86_64).
    type: str
