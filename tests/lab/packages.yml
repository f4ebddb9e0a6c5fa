---
# The vendors' repositories. Every one also offers a version that nobody should get by default,
# so that a version that floats fails a test. Files under usr/lib/lab/modules are kernel modules.
- path: debian
  suite: trixie
  component: main
  key: debian/archive-key.gpg
  real: "@DEBIAN@/offered"
  versions: ["1"]
  packages:
    - name: linux-headers-@KERNEL@
      files:
        usr/lib/modules/@KERNEL@/build/Makefile: ""
    - name: dkms

- path: docker/debian
  suite: trixie
  component: stable
  key: docker/debian/gpg
  versions: ["1.7.24-1~debian.13~trixie"]
  packages:
    - name: containerd.io
      control: {Conflicts: "containerd, runc", Provides: "containerd, runc"}
      copies:
        usr/bin: "@DEBIAN@/unpacked/containerd/usr/bin"
        usr/bin/runc: "@DEBIAN@/unpacked/runc/usr/sbin/runc"
        usr/lib/systemd/system: "@DEBIAN@/unpacked/containerd/usr/lib/systemd/system"
      files:
        etc/containerd/config.toml: |
          disabled_plugins = ["cri"]
      postinst: systemctl daemon-reload; systemctl enable --now containerd

- path: kubernetes/v1.34/deb
  key: kubernetes/v1.34/deb/Release.key
  versions: ["1.34.3-1.1"]
  packages:
    - name: kubernetes-cni
      versions: ["1.7.1-1.1"]
      copies:
        opt/cni/bin/bridge: "@DEBIAN@/unpacked/containernetworking-plugins/usr/lib/cni/bridge"
        opt/cni/bin/host-local: "@DEBIAN@/unpacked/containernetworking-plugins/usr/lib/cni/host-local"
        opt/cni/bin/loopback: "@DEBIAN@/unpacked/containernetworking-plugins/usr/lib/cni/loopback"
    - name: kubelet
      control: {Depends: "kubernetes-cni, iptables"}
      copies:
        usr/bin/kubelet: "@PROGRAMS@/kubelet"
      files:
        etc/kubernetes/manifests/.kubelet-keep: ""
        usr/lib/systemd/system/kubelet.service: |
          [Unit]
          StartLimitIntervalSec=0
          [Service]
          ExecStart=/usr/bin/kubelet
          Restart=always
          RestartSec=10
          [Install]
          WantedBy=multi-user.target
      postinst: systemctl daemon-reload
    - name: kubeadm
      copies:
        usr/bin/kubeadm: "@PROGRAMS@/kubeadm"
      files:
        usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf: |
          [Service]
          EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
          ExecStart=
          ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS \
            --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf
      postinst: systemctl daemon-reload
    - name: kubectl
      copies:
        usr/bin/kubectl: "@PROGRAMS@/kubectl"

- path: cuda/debian13/x86_64
  key: cuda/debian13/x86_64/cuda-archive-keyring.gpg
  versions: ["580.126.20-1", "595.91.07-1", "610.43.02-1"]
  packages:
    - name: nvidia-kernel-open-dkms
      control: {Depends: dkms, Conflicts: nvidia-kernel-dkms}
      postinst: &build-driver |
        # As with DKMS, missing headers are no error: there is just no module afterwards.
        [ -d "/lib/modules/$(uname -r)/build" ] || exit 0
        while [ -e /run/lab/slow-build ]; do sleep 0.1; done
        mkdir -p /usr/lib/lab/modules
        for module in nvidia nvidia_uvm; do echo @UPSTREAM@ >/usr/lib/lab/modules/$module; done
    - name: nvidia-kernel-dkms
      control: {Depends: dkms}
      postinst: *build-driver
    - name: libnvidia-ml1
      files:
        usr/lib/lab/nvml-version: "@UPSTREAM@"
    - name: nvidia-driver-cuda
      control: {Depends: "libnvidia-ml1 (= @VERSION@), nvidia-persistenced (= @VERSION@)"}
      postinst: cp /opt/lab/bin/nvidia-smi /usr/bin/
    - name: nvidia-persistenced
      files:
        usr/lib/systemd/system/nvidia-persistenced.service: |
          [Service]
          Type=oneshot
          RemainAfterExit=yes
          ExecStart=/usr/bin/nvidia-smi -L
          [Install]
          WantedBy=multi-user.target
      postinst: systemctl daemon-reload
    - name: libnvidia-nscq
    - name: nvidia-fabricmanager
      files:
        usr/lib/systemd/system/nvidia-fabricmanager.service: |
          [Service]
          Type=oneshot
          RemainAfterExit=yes
          RuntimeDirectory=nvidia-fabricmanager
          ExecStart=/usr/bin/grep -qxF @UPSTREAM@ /sys/module/nvidia/version
          ExecStart=/bin/sh -c 'grep -qx 0x068000 /sys/bus/pci/devices/*/class'
          [Install]
          WantedBy=multi-user.target
      postinst: systemctl daemon-reload

- path: libnvidia-container/stable/deb/amd64
  key: libnvidia-container/gpgkey
  versions: ["1.19.1-1", "1.20.0-1", "1.21.0-1"]
  packages:
    - name: libnvidia-container1
    - name: libnvidia-container-tools
      control: {Depends: "libnvidia-container1 (>= @VERSION@)"}
    - name: nvidia-container-toolkit
      control: {Depends: "nvidia-container-toolkit-base (= @VERSION@), libnvidia-container-tools (= @VERSION@)"}
    - name: nvidia-container-toolkit-base
      files:
        usr/bin/nvidia-container-runtime: |
          #!/bin/sh
          case " $* " in *" create "*) /usr/bin/python3 /opt/lab/toolkit.py "$@" || exit ;; esac
          exec runc "$@"
        etc/nvidia-container-runtime/config.toml: |
          #accept-nvidia-visible-devices-envvar-when-unprivileged = true
          disable-require = false

          [nvidia-container-cli]
          #root = "/run/nvidia/driver"
          load-kmods = true

- path: doca/3.5.0/debian13/x86_64
  key: doca/public_keys/nvidia-doca-debian-gpg-public-key.gpg
  versions: ["26.07.OFED.26.07.0.7.7.1-1"]
  packages:
    - name: doca-ofed
      versions: ["3.5.0-077000"]
      control: {Depends: "mlnx-ofed-kernel-dkms, ofed-scripts", Recommends: mlnx-fw-updater}
    - name: mlnx-fw-updater
      postinst: touch /var/lib/firmware-was-flashed
    - name: ofed-scripts
      files:
        usr/bin/ofed_info: |
          #!/bin/sh
          echo OFED-internal-26.07-0.7.7:
    - name: mlnx-ofed-kernel-dkms
      control: {Depends: dkms}
      postinst: |
        [ -d "/lib/modules/$(uname -r)/build" ] || exit 0
        mkdir -p /usr/lib/lab/modules
        echo 26.07-0.7.7 >/usr/lib/lab/modules/mlx5_core
