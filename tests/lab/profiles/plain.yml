---
management: {interface: eth0, members: []}
devices: []
