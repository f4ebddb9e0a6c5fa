---
- name: Run kube-vip
  gpufleet.cluster.kube_vip:
    address: "{{ kube_vip_address }}"
    interface: "{{ kube_vip_interface }}"
    image: "{{ kube_vip_image }}"
    founder: "{{ kube_vip_founder }}"
    unclaimed: "{{ kube_vip_unclaimed }}"
    disturb: "{{ gpufleet_disturb | default(false) }}"
