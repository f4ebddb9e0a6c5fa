---
docker_source: docker
docker_packages: []
docker_version: null
docker_repository: https://download.docker.com/linux
docker_key_url: null
docker_peer_versions: []
docker_config_path: /etc/docker/daemon.json
docker_nvidia_runtime: keep
docker_unlimited_locked_memory: false
docker_settings: {}
