---
machines:
  - {name: vm, real_kernel: machine}
  # DKMS compiles here, at the machine's own speed, for the kernel that the other runs.
  - {name: builder, real_kernel: container, profile: t4}
