---
legacy_device_plugin_image: nvcr.io/nvidia/k8s-device-plugin:v0.9.0
legacy_device_plugin_namespace: gpu-operator
