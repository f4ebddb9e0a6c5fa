---
nfd: {enabled: true, deployNodeFeatureRules: true}
operator: {tolerations: []}
node-feature-discovery:
  worker: {tolerations: []}
sriovNetworkOperator: {enabled: false}
