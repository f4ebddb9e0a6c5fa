---
kubeadm_host_names: {}
kubeadm_version: null
kubeadm_repository: 'https://pkgs.k8s.io/core:/stable:'
kubeadm_key_url: null
kubeadm_peer_versions: []
kubeadm_node_name: null
kubeadm_node_address: null
kubeadm_registration_taints: []
kubeadm_cluster_name: gpufleet
kubeadm_control_plane_endpoint: null
kubeadm_pod_subnet: 10.244.0.0/16
kubeadm_service_subnet: 10.96.0.0/12
kubeadm_cluster_config: {}
kubeadm_kubelet_config: {}
kubeadm_kube_proxy_config: {}
