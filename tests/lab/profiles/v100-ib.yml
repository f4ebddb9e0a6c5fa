---
# Two V100s and one InfiniBand card, with a name of the site's own, on one switch.
management: {interface: eth0, members: []}
devices:
  - {model: v100, numa: 0, path: "17:00.0 18:00.0 19:08.0 1a:00.0"}
  - {model: v100, numa: 0, path: "17:00.0 18:00.0 19:10.0 1b:00.0"}
  - {model: cx6-ib, numa: 0, path: "17:00.0 18:00.0 19:14.0 1c:00.0", rdma: mpi_0, netdev: ib0}
