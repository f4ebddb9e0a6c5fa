---
apiVersion: v2
name: gpu-operator
version: v26.7.0
description: Stand-in
