---
- name: Save the kubeconfig on the controller
  gpufleet.cluster.kubeconfig:
    path: "{{ gpufleet_kubeconfig }}"
    addresses: ["{{ ansible_host | default(inventory_hostname) }}", "{{ kubeadm_node_address }}"]
    shared_address: "{{ kubeadm_load_balancer_address }}"
