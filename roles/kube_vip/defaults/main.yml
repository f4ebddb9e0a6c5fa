---
kube_vip_address: null
kube_vip_interface: null
kube_vip_image: ghcr.io/kube-vip/kube-vip:v1.2.3
kube_vip_founder: false
kube_vip_unclaimed: false
