---
# Names in Kubespray and DeepOps inventories.
# These mean what ours do, and are read when ours are not set.
aliases:
  gpufleet_node_labels: node_labels
  gpufleet_node_taints: node_taints
  kubeadm_node_address: ip
# These have no effect here, which their owners should be told.
replaced:
  kube_version: kubeadm_version
  kube_pods_subnet: kubeadm_pod_subnet
  kube_service_addresses: kubeadm_service_subnet
  containerd_registries_mirrors: containerd_registry_mirrors
  kube_network_plugin: gpufleet_cni
  kube_feature_gates: kubeadm_feature_gates
  supplementary_addresses_in_ssl_keys: kubeadm_certificate_names
  nvidia_driver_branch: nvidia_driver_version
# These start like ours, and are no misspellings.
foreign:
  - containerd_(additional|archive|base|bin|cfg|checksum|debian|debug|default|disable|discard|download|enable)(_.*)?
  - containerd_(extra|fedora|grpc|image|insecure|limit|max|metrics|min|oom|package|runc|snapshotter)(_.*)?
  - containerd_(state|static|storage|supported|systemd|tolerate|tracing|ubuntu|use)_.*
  - containerd_(registries|registry_auth)
  - docker_(bin|cgroup|cli|container|containerd|daemon|debian|dns|fedora|image|info|insecure|iptables|log|mount)(_.*)?
  - docker_(options|orphan|package|plugins|registry|remove|repo|rh|rpm|storage|ubuntu|install|users)(_.*)?
  - (calico|cilium)_(?!v[ae][lr]|repo|pod_s).*
  - kube_vip_(?!add|interf).*
  - flannel_(backend|cni|cpu|image|init|interface|memory|vxlan)(_.*)?
  - kubeadm_(binary|certificate|checksums|config|download|feature|ignore|image|images|init|join)(_.*)?
  - kubeadm_(patches|refresh|scale|upgrade|use)(_.*)?
  - nvidia_driver_(install|ubuntu|rhel|package|persistence|skip|module|add)_.*
