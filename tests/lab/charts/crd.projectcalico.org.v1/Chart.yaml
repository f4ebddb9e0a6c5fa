---
apiVersion: v2
name: crd.projectcalico.org.v1
version: v3.32.2
description: Stand-in
