---
management: {interface: eth0, members: []}
devices:
  - {model: cx6-ib, numa: 0, path: "3a:00.0 3b:00.0", rdma: mlx5_0, netdev: ib0}
