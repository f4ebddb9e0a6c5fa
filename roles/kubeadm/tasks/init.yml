---
- name: Create the cluster
  gpufleet.cluster.kubeadm_control_plane:
    node_name: "{{ kubeadm_node_name }}"
    node_address: "{{ kubeadm_node_address }}"
    taints: "{{ kubeadm_registration_taints }}"
    cluster_name: "{{ kubeadm_cluster_name }}"
    control_plane_endpoint: "{{ kubeadm_control_plane_endpoint }}"
    pod_subnet: "{{ kubeadm_pod_subnet }}"
    service_subnet: "{{ kubeadm_service_subnet }}"
    cluster_config: "{{ kubeadm_cluster_config }}"
    kubelet_config: "{{ kubeadm_kubelet_config }}"
    kube_proxy_config: "{{ kubeadm_kube_proxy_config }}"
  when: ansible_facts.gpufleet.built_cluster | default(none) is none

- name: Save the kubeconfig on the controller
  gpufleet.cluster.kubeconfig:
    path: "{{ gpufleet_kubeconfig }}"
    addresses: ["{{ ansible_host | default(inventory_hostname) }}", "{{ kubeadm_node_address }}"]
