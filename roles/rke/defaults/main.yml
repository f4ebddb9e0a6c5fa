---
rke_user: rke
rke_public_keys: []
rke_signs_with_sha1: false
rke_allow_swap: true
rke_firewall_ports: []
rke_firewall_networks: []
