---
nfd: {enabled: true, deployNodeFeatureRules: true}
operator: {tolerations: []}
node-feature-discovery:
  worker: {tolerations: []}
sriovNetworkOperator: {enabled: false}
sriov-network-operator:
  operator:
    tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}]
  sriovOperatorConfig: {disableDrain: false}
