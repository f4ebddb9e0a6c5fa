---
- name: Run the legacy device plugin
  gpufleet.cluster.k8s_resource:
    kubeconfig: "{{ gpufleet_kubeconfig }}"
    definitions:
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata:
          name: legacy-device-plugin
          namespace: "{{ legacy_device_plugin_namespace }}"
        spec:
          selector: {matchLabels: {app: legacy-device-plugin}}
          template:
            metadata: {labels: {app: legacy-device-plugin}}
            spec:
              nodeSelector: {gpufleet.cluster/legacy-gpu: "true"}
              tolerations: [{operator: Exists}]
              priorityClassName: system-node-critical
              runtimeClassName: nvidia
              containers:
                - name: plugin
                  image: "{{ legacy_device_plugin_image }}"
                  env:
                    - {name: DEVICE_LIST_STRATEGY, value: volume-mounts}
                    # Devices that the kubelet knows of survive a reload of systemd.
                    - {name: PASS_DEVICE_SPECS, value: "true"}
                  # The toolkit shows the GPUs only to a container that has this.
                  securityContext: {capabilities: {add: [SYS_ADMIN]}}
                  volumeMounts: [{name: sockets, mountPath: /var/lib/kubelet/device-plugins}]
              volumes: [{name: sockets, hostPath: {path: /var/lib/kubelet/device-plugins}}]
