---
apiVersion: v2
name: tigera-operator
version: v3.32.2
description: Stand-in
