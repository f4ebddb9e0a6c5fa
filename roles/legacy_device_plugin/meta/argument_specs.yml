---
argument_specs:
  main:
    short_description: Runs device plugin 0.9.0 on the nodes whose driver is below 450
    options:
      gpufleet_kubeconfig:
        description: The kubeconfig on the controller.
        type: path
        required: true
      legacy_device_plugin_image:
        description: The plugin's image.
        type: str
        default: nvcr.io/nvidia/k8s-device-plugin:v0.9.0
      legacy_device_plugin_namespace:
        description: A namespace that allows privileged pods. The playbooks derive it.
        type: str
        default: gpu-operator
