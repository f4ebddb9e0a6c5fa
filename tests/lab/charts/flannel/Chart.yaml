---
apiVersion: v2
name: flannel
version: v0.28.9
description: Stand-in
