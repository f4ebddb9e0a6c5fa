---
calico_version: null
calico_repository: https://docs.tigera.io/calico/charts
calico_values: {}
calico_pod_subnet: 10.244.0.0/16
calico_tolerated_taints: []
