---
apiVersion: v2
name: cilium
version: 1.20.0
description: Stand-in
