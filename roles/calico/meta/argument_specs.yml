---
argument_specs:
  main:
    short_description: Installs Calico from the controller
    options:
      gpufleet_kubeconfig:
        description: The kubeconfig on the controller.
        type: path
        required: true
      calico_version:
        description: The chart's version, quoted. Without one the installed version stays.
        type: raw
      calico_repository:
        description: The chart repository's URL.
        type: str
        default: https://docs.tigera.io/calico/charts
      calico_values:
        description: Helm values, merged last over the derived ones.
        type: dict
        default: {}
      calico_pod_subnet:
        description: The pods' network. The playbooks derive it.
        type: str
        default: 10.244.0.0/16
      calico_tolerated_taints:
        description: Taint keys that its Deployments tolerate. The playbooks derive it.
        type: list
        elements: str
        default: []
