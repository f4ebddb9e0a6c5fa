---
flannel_version: null
flannel_repository: https://flannel-io.github.io/flannel
flannel_values: {}
flannel_pod_subnet: 10.244.0.0/16
