---
management: {interface: eth0, members: []}
devices:
  - {model: t4, numa: 0, path: "3a:00.0 3b:00.0"}
