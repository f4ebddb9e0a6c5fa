---
apiVersion: v2
name: network-operator
version: 26.7.1
description: Stand-in
dependencies:
  - {name: sriov-network-operator, version: 1.0.0, condition: sriovNetworkOperator.enabled}
