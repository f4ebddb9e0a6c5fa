{{ include "standin.account" . }}
{{ include "standin.nfd" . }}
{{ include "standin.workload" (dict "root" . "kind" "Deployment" "name" "network-operator" "program" "network_operator"
  "image" (print "nvcr.io/nvidia/cloud-native/network-operator:v" .Chart.Version)
  "tolerations" .Values.operator.tolerations
  "settings" (dict "sriov" .Values.sriovNetworkOperator.enabled)) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: nv-ipam, namespace: {{ .Release.Namespace }}}
data: {crd: {{ .Files.Get "files/ippools.json" | quote }}}
{{- if .Values.sriovNetworkOperator.enabled }}
{{- $sriov := index .Values "sriov-network-operator" }}
{{ include "standin.workload" (dict "root" . "kind" "Deployment" "name" "network-operator-sriov-network-operator"
  "program" "sriov_operator" "image" (print "nvcr.io/nvidia/cloud-native/network-operator:v" .Chart.Version)
  "tolerations" $sriov.operator.tolerations) }}
---
apiVersion: sriovnetwork.openshift.io/v1
kind: SriovOperatorConfig
metadata: {name: default, namespace: {{ .Release.Namespace }}}
spec: {disableDrain: {{ $sriov.sriovOperatorConfig.disableDrain }}}
{{- end }}
