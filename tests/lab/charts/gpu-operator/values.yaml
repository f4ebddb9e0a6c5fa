---
nfd: {enabled: true}
cdi: {enabled: true}
driver: {enabled: true}
toolkit: {enabled: true}
devicePlugin: {enabled: true}
dcgmExporter: {enabled: true}
mig: {strategy: single}
migManager: {enabled: true}
operator: {tolerations: []}
daemonsets:
  tolerations: &gpu-taint [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
node-feature-discovery:
  worker: {tolerations: *gpu-taint}
