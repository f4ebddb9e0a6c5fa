---
podCidr: 10.244.0.0/16
flannel:
  tolerations: [{operator: Exists}]
