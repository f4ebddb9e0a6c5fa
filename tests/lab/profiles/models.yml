---
h100: {vendor: 10de, device: "2330", class: "030200", product: NVIDIA H100 80GB HBM3}
nvswitch3: {vendor: 10de, device: 22a3, class: "068000"}
cx7-ib: {vendor: 15b3, device: "1021", class: "020700", link_layer: InfiniBand, rate: 400 Gb/sec (4X NDR)}
cx6dx: {vendor: 15b3, device: 101d, class: "020000", link_layer: Ethernet, rate: 100 Gb/sec (2X HDR)}
t4: {vendor: 10de, device: 1eb8, class: "030200", product: Tesla T4}
v100: {vendor: 10de, device: 1db5, class: "030200", product: Tesla V100-SXM2-32GB}
cx6-ib: {vendor: 15b3, device: 101b, class: "020700", link_layer: InfiniBand, rate: 200 Gb/sec (4X HDR)}
a100: {vendor: 10de, device: 20b2, class: "030200", product: NVIDIA A100-SXM4-80GB}
cx7-roce: {vendor: 15b3, device: "1021", class: "020000", link_layer: Ethernet, rate: 400 Gb/sec (4X NDR)}
