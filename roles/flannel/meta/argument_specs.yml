---
argument_specs:
  main:
    short_description: Installs flannel from the controller
    options:
      gpufleet_kubeconfig:
        description: The kubeconfig on the controller.
        type: path
        required: true
      flannel_version:
        description: The chart's version, quoted. Without one the installed version stays.
        type: raw
      flannel_repository:
        description: The chart repository's URL.
        type: str
        default: https://flannel-io.github.io/flannel
      flannel_values:
        description: Helm values, merged last over the derived ones.
        type: dict
        default: {}
      flannel_pod_subnet:
        description: The pods' network. The playbooks derive it.
        type: str
        default: 10.244.0.0/16
