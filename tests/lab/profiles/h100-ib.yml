---
# Eight H100s, each on a PCIe switch with one InfiniBand ConnectX-7; four NVSwitches; and a two-port Ethernet
# card that shares the first switch and carries the management bond. A path runs from the root port down.
management: {interface: bond0, members: [ens2f0np0, ens2f1np1]}
devices:
  - {model: h100, numa: 0, path: "15:01.0 16:00.0 17:00.0 19:00.0"}
  - {model: cx7-ib, numa: 0, path: "15:01.0 16:00.0 17:01.0 1a:00.0", rdma: mlx5_0, netdev: ibp26s0}
  - {model: h100, numa: 0, path: "37:01.0 38:00.0 39:00.0 3b:00.0"}
  - {model: cx7-ib, numa: 0, path: "37:01.0 38:00.0 39:01.0 3c:00.0", rdma: mlx5_1, netdev: ibp60s0}
  - {model: h100, numa: 0, path: "48:01.0 49:00.0 4a:00.0 4c:00.0"}
  - {model: cx7-ib, numa: 0, path: "48:01.0 49:00.0 4a:01.0 4d:00.0", rdma: mlx5_4, netdev: ibp77s0}
  - {model: h100, numa: 0, path: "59:01.0 5a:00.0 5b:00.0 5d:00.0"}
  - {model: cx7-ib, numa: 0, path: "59:01.0 5a:00.0 5b:01.0 5e:00.0", rdma: mlx5_5, netdev: ibp94s0}
  - {model: h100, numa: 1, path: "97:01.0 98:00.0 99:00.0 9b:00.0"}
  - {model: cx7-ib, numa: 1, path: "97:01.0 98:00.0 99:01.0 9c:00.0", rdma: mlx5_6, netdev: ibp156s0}
  - {model: h100, numa: 1, path: "b7:01.0 b8:00.0 b9:00.0 bb:00.0"}
  - {model: cx7-ib, numa: 1, path: "b7:01.0 b8:00.0 b9:01.0 bc:00.0", rdma: mlx5_7, netdev: ibp188s0}
  - {model: h100, numa: 1, path: "c7:01.0 c8:00.0 c9:00.0 cb:00.0"}
  - {model: cx7-ib, numa: 1, path: "c7:01.0 c8:00.0 c9:01.0 cc:00.0", rdma: mlx5_8, netdev: ibp204s0}
  - {model: h100, numa: 1, path: "d7:01.0 d8:00.0 d9:00.0 db:00.0"}
  - {model: cx7-ib, numa: 1, path: "d7:01.0 d8:00.0 d9:01.0 dc:00.0", rdma: mlx5_9, netdev: ibp220s0}
  - {model: cx6dx, numa: 0, path: "15:01.0 16:00.0 17:02.0 1b:00.0", rdma: mlx5_bond_0, netdev: ens2f0np0}
  - {model: cx6dx, numa: 0, path: "15:01.0 16:00.0 17:02.0 1b:00.1", netdev: ens2f1np1}
  - {model: nvswitch3, numa: 1, path: "80:01.0 81:00.0 82:00.0 83:00.0"}
  - {model: nvswitch3, numa: 1, path: "80:01.0 81:00.0 82:01.0 84:00.0"}
  - {model: nvswitch3, numa: 1, path: "80:01.0 81:00.0 82:02.0 85:00.0"}
  - {model: nvswitch3, numa: 1, path: "80:01.0 81:00.0 82:03.0 86:00.0"}
