---
apiVersion: v2
name: network-operator
version: 26.7.1
description: Stand-in
