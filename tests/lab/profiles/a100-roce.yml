---
# Two A100s, each on a switch with one RoCE card, and a storage card of another model on its own.
management: {interface: eth0, members: []}
devices:
  - {model: a100, numa: 0, path: "17:00.0 18:00.0 19:08.0 1a:00.0"}
  - {model: cx7-roce, numa: 0, path: "17:00.0 18:00.0 19:10.0 1b:00.0", rdma: mlx5_0, netdev: ens1np0, mtu: 9000}
  - {model: a100, numa: 1, path: "85:00.0 86:00.0 87:08.0 88:00.0"}
  - {model: cx7-roce, numa: 1, path: "85:00.0 86:00.0 87:10.0 89:00.0", rdma: mlx5_1, netdev: ens2np0, mtu: 9000}
  - {model: cx6dx, numa: 1, path: "ae:00.0 af:00.0", rdma: mlx5_2, netdev: ens3np0}
