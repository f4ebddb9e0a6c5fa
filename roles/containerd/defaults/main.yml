---
containerd_source: docker
containerd_unlimited_locked_memory: false
containerd_packages: []
containerd_version: null
containerd_repository: https://download.docker.com/linux
containerd_key_url: null
containerd_peer_versions: []
containerd_config_path: /etc/containerd/config.toml
containerd_nvidia_runtime: keep
containerd_sandbox_image: null
containerd_cni_bin_dir: /opt/cni/bin
containerd_registry_mirrors: {}
containerd_settings: {}
