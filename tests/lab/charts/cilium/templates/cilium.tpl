{{ include "standin.account" . }}
{{ include "standin.workload" (dict "root" . "kind" "DaemonSet" "name" "cilium" "program" "flannel"
  "image" "ghcr.io/flannel-io/flannel:v0.28.9" "hostNetwork" true "tolerations" (list (dict "operator" "Exists"))
  "settings" (dict "podCidr" (ternary "0.0.0.0/0" "10.0.0.0/8" (eq .Values.ipam.mode "kubernetes")))) }}
