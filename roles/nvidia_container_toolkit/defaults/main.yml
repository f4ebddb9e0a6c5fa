---
nvidia_container_toolkit_source: nvidia
nvidia_container_toolkit_packages: []
nvidia_container_toolkit_version: null
nvidia_container_toolkit_repository: https://nvidia.github.io/libnvidia-container
nvidia_container_toolkit_key_url: null
nvidia_container_toolkit_peer_versions: []
nvidia_container_toolkit_config_path: /etc/nvidia-container-runtime/config.toml
nvidia_container_toolkit_isolate: true
nvidia_container_toolkit_driver_root: null
nvidia_container_toolkit_accept_mounts: false
