---
ofed_source: doca
ofed_version: null
ofed_repository: https://linux.mellanox.com/public/repo/doca
ofed_key_url: null
ofed_peer_versions: []
