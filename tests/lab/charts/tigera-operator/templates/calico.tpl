{{ include "standin.account" . }}
{{ include "standin.workload" (dict "root" . "kind" "DaemonSet" "name" "calico-node" "program" "flannel"
  "image" "ghcr.io/flannel-io/flannel:v0.28.9" "hostNetwork" true "tolerations" (list (dict "operator" "Exists"))
  "settings" (dict "podCidr" (index .Values.installation.calicoNetwork.ipPools 0).cidr)) }}
---
apiVersion: operator.tigera.io/v1
kind: Installation
metadata: {name: default}
spec: {{ omit .Values.installation "enabled" | toJson }}
