---
apiVersion: v2
name: sriov-network-operator
version: 1.0.0
