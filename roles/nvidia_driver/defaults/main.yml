---
nvidia_driver_source: nvidia
nvidia_driver_modules: auto
nvidia_driver_gpudirect: none
nvidia_driver_packages: []
nvidia_driver_version: null
nvidia_driver_repository: https://developer.download.nvidia.com/compute/cuda/repos
nvidia_driver_key_url: null
nvidia_driver_peer_versions: []
