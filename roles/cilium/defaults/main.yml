---
cilium_version: null
cilium_repository: https://helm.cilium.io
cilium_values: {}
