{{ include "standin.account" . }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec:
      serviceAccountName: {{ .Release.Name }}
      priorityClassName: system-node-critical
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ . }}
      {{- end }}
      affinity: {{ toJson .Values.affinity }}
      tolerations: {{ toJson .Values.tolerations }}
      volumes:
        - {name: host, hostPath: {path: /}}
        - {name: sockets, hostPath: {path: /var/lib/kubelet/device-plugins}}
      containers:
        - name: nvidia-device-plugin-ctr
          image: {{ .Values.image.repository }}:v{{ .Chart.Version }}
          securityContext: {privileged: {{ .Values.compatWithCPUManager }}}
          volumeMounts: [{name: host, mountPath: /host, mountPropagation: HostToContainer}]
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: DEVICE_LIST_STRATEGY, value: {{ .Values.deviceListStrategy }}}
            - {name: CONFIG_MAP, value: {{ .Values.config.name | quote }}}
            - {name: DEFAULT_CONFIG, value: {{ .Values.config.default | quote }}}
            - {name: NAMESPACE, value: {{ .Release.Namespace }}}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          command: [sh, -c, "nvidia-smi -L && exec sh /host/opt/lab/bin/enter gpu_plugin"]
