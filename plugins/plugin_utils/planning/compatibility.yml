---
# A rule applies where everything under `when` is present and within its span, and is broken where something under
# `needs` is outside all of its spans. A span is a series, or `low..high` with either end left out.
# `fails` marks sets that are known not to work; the others are only outside the vendor's support.
- when: {cgroup: "1"}
  needs: {kubeadm: ["..1.34"]}
  fails: true
  because: newer kubelets refuse cgroup v1; or boot with systemd.unified_cgroup_hierarchy=1
- when: {kubeadm: "1.34"}
  needs: {containerd: ["1.6.39..1.6", "1.7.28..1.7", "2.0.6..2.0", "2.1.3.."]}
- when: {kubeadm: "1.35"}
  needs: {containerd: ["1.7.28..1.7", "2.1.5.."]}
- when: {kubeadm: "1.36.."}
  needs: {containerd: ["2.2.."]}
- when: {gpu_operator: ".."}
  needs: {containerd: ["1.7.16.."]}
  fails: true
  because: GPUs are handed over by CDI, and older versions cannot read the specs
- when: {}
  needs: {gpu_operator: ["25.10.."]}
  fails: true
  because: older operators make nvidia the default runtime, which gives every pod the GPUs
- when: {gpu_operator: "25.10..26.3"}
  needs: {gpu_operator: ["26.3.3.."]}
  because: earlier ones have CVE-2026-24260, or give GPU pods every RDMA device
- when: {gpu_operator: "25.10"}
  needs: {kubeadm: ["1.30..1.35"], nvidia_driver: ["535", "550", "570.."]}
- when: {gpu_operator: "26.3"}
  needs: {kubeadm: ["1.32..1.36"], nvidia_driver: ["535", "570.."]}
- when: {gpu_operator: "26.7"}
  needs: {kubeadm: ["1.33..1.36"], containerd: ["2.0.."], nvidia_driver: ["535", "580", "595", "610.."]}
- when: {}
  needs: {network_operator: ["25.7.."]}
  fails: true
  because: the images of older releases are tagged in another way
- when: {network_operator: "26.4"}
  needs: {kubeadm: ["1.31..1.35"]}
- when: {network_operator: "26.7.."}
  needs: {kubeadm: ["1.32.."]}
  fails: true
  because: the chart refuses older clusters
- when: {network_operator: "26.7"}
  needs: {kubeadm: ["..1.36"]}
