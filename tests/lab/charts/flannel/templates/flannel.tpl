{{ include "standin.account" . }}
{{ include "standin.workload" (dict "root" . "kind" "DaemonSet" "name" "kube-flannel-ds" "program" "flannel"
  "image" "ghcr.io/flannel-io/flannel:v0.28.9" "hostNetwork" true
  "tolerations" .Values.flannel.tolerations "settings" (dict "podCidr" .Values.podCidr)) }}
