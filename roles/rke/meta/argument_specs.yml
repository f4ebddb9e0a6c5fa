---
argument_specs:
  main:
    short_description: Prepares a host that has Docker for RKE
    options:
      rke_user:
        description: The account that RKE logs in to. The playbooks take that of the host's entry, or else
          the last worker's.
        type: str
        default: rke
      rke_public_keys:
        description: The keys that may log in to it. The playbooks derive them from RKE's private key.
        type: list
        elements: str
        default: []
      rke_signs_with_sha1:
        description: Lets that account log in with an RSA key by SHA-1, as C(rke) before 1.3.10 does. The playbooks
          derive it.
        type: bool
        default: false
      rke_allow_swap:
        description: False turns swap off. The playbooks derive it from C(fail_swap_on).
        type: bool
        default: true
      rke_firewall_ports:
        description: Ports to open if firewalld or ufw is active, each like C(6443/tcp). The playbooks derive
          it.
        type: list
        elements: str
        default: []
      rke_firewall_networks:
        description: Networks that such a firewall lets in and forwards. The playbooks derive it.
        type: list
        elements: str
        default: []
