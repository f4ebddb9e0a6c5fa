---
ipam: {mode: cluster-pool}
