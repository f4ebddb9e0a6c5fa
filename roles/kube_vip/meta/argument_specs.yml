---
argument_specs:
  main:
    short_description: Runs kube-vip on a control plane
    options:
      kube_vip_address:
        description: A free IPv4 address in the control planes' network. Without one kube-vip is removed.
        type: str
      kube_vip_interface:
        description: Its interface. The playbooks use that of the node's address.
        type: str
      kube_vip_image:
        description: kube-vip's image.
        type: str
        default: ghcr.io/kube-vip/kube-vip:v1.2.3
      kube_vip_founder:
        description: Whether C(kubeadm init) is about to run here. The playbooks derive it.
        type: bool
        default: false
      kube_vip_unclaimed:
        description: Whether no control plane has the address, so that nothing may answer at it. The playbooks
          derive it.
        type: bool
        default: false
