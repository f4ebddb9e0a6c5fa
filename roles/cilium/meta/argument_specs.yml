---
argument_specs:
  main:
    short_description: Installs Cilium from the controller
    options:
      gpufleet_kubeconfig:
        description: The kubeconfig on the controller.
        type: path
        required: true
      cilium_version:
        description: The chart's version, quoted. Without one the installed version stays.
        type: raw
      cilium_repository:
        description: The chart repository's URL.
        type: str
        default: https://helm.cilium.io
      cilium_values:
        description: Helm values, merged last over the derived ones.
        type: dict
        default: {}
