---
rke2_release: ''
rke2_downloads: https://github.com/rancher/rke2/releases/download
rke2_artifacts: null
rke2_nvidia_default_runtime: false
rke2_registry_mirrors: {}
rke2_settings: {}
rke2_unlimited_locked_memory: false
rke2_firewall_ports: []
rke2_firewall_networks: []
