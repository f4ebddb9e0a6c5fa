---
# The vendors' repositories. Most also offer a version that nobody should get by default, so that a version that
# floats fails a test. Driver 610 does not compile.
- path: debian
  suite: trixie
  component: main
  key: debian/archive-key.gpg
  real: "@DEBIAN@/offered"
  versions: ["1-1"]
  packages:
    - {name: linux-headers-6.12.1-amd64, files: {usr/lib/modules/6.12.1-amd64/build/Makefile: ""}}
    - {name: linux-headers-6.12.2-amd64, files: {usr/lib/modules/6.12.2-amd64/build/Makefile: ""}}
    - {name: linux-headers-6.8.0-1-generic, files: {usr/lib/modules/6.8.0-1-generic/build/Makefile: ""}}
    - {name: linux-headers-6.8.0-10-generic, files: {usr/lib/modules/6.8.0-10-generic/build/Makefile: ""}}
    - &dkms {name: dkms, postinst: "ln -sf /opt/lab/bin/dkms /usr/sbin/dkms"}
    - &opensm
      name: opensm
      files:
        usr/sbin/opensm: "#!/bin/sh\nexec sleep infinity\n"
        usr/lib/systemd/system/opensm.service: |
          [Service]
          ExecStart=/usr/sbin/opensm
          [Install]
          WantedBy=multi-user.target
      postinst: systemctl daemon-reload; systemctl enable --now opensm || true
    # Ubuntu's own driver.
    - name: nvidia-headless-580-server-open
      versions: &ubuntu-driver ["580.95.05-0ubuntu1"]
      control: {Depends: dkms}
      files: &open-source
        usr/src/nvidia-@UPSTREAM@/lab.json: >-
          {"version": "@UPSTREAM@", "license": "Dual MIT/GPL", "modules": ["nvidia", "nvidia_uvm", "nvidia_peermem"]}
      postinst: &build-driver dkms add nvidia/@UPSTREAM@; dkms install nvidia/@UPSTREAM@
      prerm: &remove-driver dkms remove nvidia/@UPSTREAM@
    - name: nvidia-utils-580-server
      versions: *ubuntu-driver
      control: {Depends: nvidia-compute-utils-580-server}
      postinst: &add-smi |
        mkdir -p /usr/lib/lab
        echo @UPSTREAM@ >/usr/lib/lab/nvml-version
        cp /opt/lab/bin/nvidia-smi /usr/bin/
    - name: nvidia-compute-utils-580-server
      versions: *ubuntu-driver
      files: &persistence-daemon
        usr/lib/systemd/system/nvidia-persistenced.service: |
          [Service]
          Type=oneshot
          RemainAfterExit=yes
          ExecStart=/usr/bin/nvidia-smi -L
          [Install]
          WantedBy=multi-user.target

- path: rocky
  format: rpm
  key: rocky/key
  versions: ["1-1"]
  packages:
    - {name: bash, control: {Provides: /bin/sh}}
    - name: iptables
    - name: kernel-devel
      versions: ["5.14.0-1.el9"]
      files: {usr/lib/modules/5.14.0-1.el9.x86_64/build/Makefile: ""}
    # The plugin itself is Debian's, and real.
    - name: python3-dnf-plugin-versionlock
      postinst: |
        mkdir -p /etc/dnf/plugins /usr/lib/lab/dnf
        ln -sf /usr/lib/python3/dist-packages/dnf-plugins/versionlock.py /usr/lib/lab/dnf/
        printf '[main]\nenabled = 1\nlocklist = /etc/dnf/plugins/versionlock.list\n' >/etc/dnf/plugins/versionlock.conf
        touch /etc/dnf/plugins/versionlock.list
    - *opensm

- path: vault/7.9.2009/os/x86_64
  format: rpm
  key: vault/RPM-GPG-KEY-CentOS-7
  versions: ["1-1"]
  packages:
    - {name: bash, control: {Provides: /bin/sh}}
    - name: iptables
    - name: yum-plugin-versionlock
      postinst: mkdir -p /etc/yum/pluginconf.d; touch /etc/yum/pluginconf.d/versionlock.list

- path: vault/7.6.1810/os/x86_64
  format: rpm
  key: vault/RPM-GPG-KEY-CentOS-7
  versions: ["3.10.0-957.el7"]
  packages:
    - {name: kernel-devel, files: {usr/lib/modules/3.10.0-957.el7.x86_64/build/Makefile: ""}}

- path: epel/9/Everything/x86_64
  format: rpm
  key: epel/RPM-GPG-KEY-EPEL-9
  versions: ["1-1"]
  packages: [*dkms]

- path: docker/debian
  suite: trixie
  component: stable
  key: docker/debian/gpg
  versions: ["1.7.24-1~debian.13~trixie"]
  packages:
    - &containerd
      name: containerd.io
      control: {Conflicts: "containerd, runc", Provides: "containerd, runc"}
      copies: &containerd-programs
        usr/bin: "@DEBIAN@/unpacked/containerd/usr/bin"
        usr/bin/runc: "@DEBIAN@/unpacked/runc/usr/sbin/runc"
        usr/lib/systemd/system: "@DEBIAN@/unpacked/containerd/usr/lib/systemd/system"
      files: &containerd-config
        etc/containerd/config.toml: |
          disabled_plugins = ["cri"]
      postinst: systemctl daemon-reload; systemctl enable --now containerd
    - name: docker-ce
      versions: &docker ["5:26.1.5-1~debian.13~trixie"]
      control: {Depends: "containerd.io, docker-ce-cli, iptables", Conflicts: docker.io}
      copies:
        usr/sbin: "@DEBIAN@/unpacked/docker.io/usr/sbin"
        usr/lib/systemd/system: "@DEBIAN@/unpacked/docker.io/usr/lib/systemd/system"
      postinst: groupadd --force docker; systemctl daemon-reload; systemctl enable --now docker
    - name: docker-ce-cli
      versions: *docker
      control: {Conflicts: docker-cli}
      copies: {usr/bin/docker: "@DEBIAN@/unpacked/docker-cli/usr/bin/docker"}
    - <<: &old-docker
        name: docker-ce
        control: {Depends: "containerd.io, docker-ce-cli, iptables"}
        copies:
          usr/sbin/dockerd: "@DOCKER@/usr/sbin/dockerd"
          usr/sbin/docker-proxy: "@DOCKER@/usr/sbin/docker-proxy"
          usr/lib/libdevmapper.so.1.02.1: "@DOCKER@/lib/x86_64-linux-gnu/libdevmapper.so.1.02.1"
          usr/lib/systemd/system/docker.service: "@DOCKER@/lib/systemd/system/docker.service"
          usr/lib/systemd/system/docker.socket: "@DOCKER@/lib/systemd/system/docker.socket"
        postinst: ln -sf /opt/lab/bin/runc /usr/local/sbin/; groupadd --force docker; systemctl daemon-reload
      versions: &docker-20 ["5:20.10.24~3-0~debian-trixie"]
    - <<: &old-docker-cli
        name: docker-ce-cli
        copies: {usr/bin/docker: "@DOCKER@/usr/bin/docker"}
      versions: *docker-20

- path: docker/ubuntu
  suite: noble
  component: stable
  key: docker/ubuntu/gpg
  versions: ["1.7.24-1~ubuntu.24.04~noble"]
  packages: [*containerd]

- path: docker/rhel/9/x86_64/stable
  format: rpm
  key: docker/rhel/gpg
  versions: ["1.7.24-3.1.el9"]
  packages:
    - &containerd-rpm
      name: containerd.io
      copies: *containerd-programs
      files: *containerd-config
      postinst: systemctl daemon-reload

- path: docker/centos/7/x86_64/stable
  format: rpm
  key: docker/centos/gpg
  versions: ["1.7.24-3.1.el7"]
  packages:
    - *containerd-rpm
    - {<<: *old-docker, versions: ["3:20.10.24-3.el7"]}
    - {<<: *old-docker-cli, versions: ["1:20.10.24-3.el7"]}
    - {name: docker-ce, versions: ["3:26.1.4-1.el7"]}
    - {name: docker-ce-cli, versions: ["1:26.1.4-1.el7"]}

- path: kubernetes/v1.34/deb
  key: kubernetes/v1.34/deb/Release.key
  versions: ["1.34.3-1.1"]
  packages: &kubernetes
    - &cni
      name: kubernetes-cni
      versions: ["1.7.1-1.1"]
      copies:
        opt/cni/bin/bridge: "@DEBIAN@/unpacked/containernetworking-plugins/usr/lib/cni/bridge"
        opt/cni/bin/host-local: "@DEBIAN@/unpacked/containernetworking-plugins/usr/lib/cni/host-local"
        opt/cni/bin/loopback: "@DEBIAN@/unpacked/containernetworking-plugins/usr/lib/cni/loopback"
    - <<: &kubelet
        name: kubelet
        control: {Depends: "kubernetes-cni, iptables"}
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
      copies:
        usr/bin/kubelet: "@PROGRAMS@/kubelet"
    - <<: &kubeadm
        name: kubeadm
        files:
          usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf: |
            [Service]
            Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
            EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
            ExecStart=
            ExecStart=/usr/bin/kubelet $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS \
              --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf
        postinst: systemctl daemon-reload
      copies:
        usr/bin/kubeadm: "@PROGRAMS@/kubeadm"
    - name: kubectl
      copies:
        usr/bin/kubectl: "@PROGRAMS@/kubectl"

- path: kubernetes/v1.33/deb
  key: kubernetes/v1.33/deb/Release.key
  versions: ["1.33.4-1.1"]
  packages:
    - *cni
    - {<<: *kubelet, copies: {usr/bin/kubelet: "@PREVIOUS@/kubelet"}}
    - {<<: *kubeadm, copies: {usr/bin/kubeadm: "@PREVIOUS@/kubeadm"}}
    - {name: kubectl, copies: {usr/bin/kubectl: "@PREVIOUS@/kubectl"}}

- path: kubernetes/v1.34/rpm
  format: rpm
  key: kubernetes/v1.34/rpm/repodata/repomd.xml.key
  versions: ["1.34.3-150500.1.1"]
  packages: *kubernetes

- path: cuda/debian13/x86_64
  key: cuda/debian13/x86_64/cuda-archive-keyring.gpg
  versions: &drivers ["580.126.20-1", "595.91.07-1", "610.43.02-1"]
  packages:
    - &open
      name: nvidia-kernel-open-dkms
      control: {Depends: dkms, Conflicts: nvidia-kernel-dkms}
      files: *open-source
      postinst: *build-driver
      prerm: *remove-driver
    - &proprietary
      name: nvidia-kernel-dkms
      control: {Depends: dkms}
      files:
        usr/src/nvidia-@UPSTREAM@/lab.json: >-
          {"version": "@UPSTREAM@", "license": "NVIDIA", "modules": ["nvidia", "nvidia_uvm", "nvidia_peermem"]}
      postinst: *build-driver
      prerm: *remove-driver
    - &nvml {name: libnvidia-ml1, postinst: *add-smi}
    - &compute
      name: nvidia-driver-cuda
      control: {Depends: "libnvidia-ml1 (= @VERSION@), nvidia-persistenced (= @VERSION@)"}
    - &persistence
      name: nvidia-persistenced
      control: {Conflicts: nvidia-compute-utils-580-server}
      files: *persistence-daemon
      postinst: systemctl daemon-reload
    - &nscq {name: libnvidia-nscq}
    - &fabric-manager
      name: nvidia-fabricmanager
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

- path: cuda/ubuntu2404/x86_64
  key: cuda/ubuntu2404/x86_64/cuda-archive-keyring.gpg
  versions: *drivers
  packages:
    - name: nvidia-open
      control: {Depends: "nvidia-kernel-open-dkms (= @VERSION@), nvidia-driver-cuda (= @VERSION@)"}
    - name: cuda-drivers
      control: {Depends: "nvidia-kernel-dkms (= @VERSION@), nvidia-driver-cuda (= @VERSION@)"}
    - *open
    - *proprietary
    - *nvml
    - *compute
    - *persistence

- path: cuda/rhel9/x86_64
  format: rpm
  key: cuda/rhel9/x86_64/D42D0685.pub
  versions: ["3:580.126.20-1.el9", "3:595.91.07-1.el9", "3:610.43.02-1.el9"]
  packages:
    - name: kmod-nvidia-open-dkms
      control: {Depends: dkms}
      files: *open-source
      postinst: *build-driver
      prerm: *remove-driver
    - *nvml
    - *compute
    - *persistence
    - *nscq
    - *fabric-manager

- path: libnvidia-container/stable/deb/amd64
  key: libnvidia-container/gpgkey
  versions: &toolkits ["1.17.8-1", "1.20.0-1", "1.21.0-1"]
  packages: &toolkit
    - name: libnvidia-container1
    - name: libnvidia-container-tools
      control: {Depends: "libnvidia-container1 (>= @VERSION@)"}
    - name: nvidia-container-toolkit
      control: {Depends: "nvidia-container-toolkit-base (= @VERSION@), libnvidia-container-tools (= @VERSION@)"}
    - name: nvidia-container-toolkit-base
      files:
        usr/bin/nvidia-ctk: "#!/bin/sh\nexec /opt/lab/bin/nvidia-ctk \"$@\"\n"
        usr/bin/nvidia-container-runtime: |
          #!/bin/sh
          case " $* " in *" create "*) /usr/libexec/lab-python /opt/lab/toolkit.py "$@" || exit ;; esac
          exec runc "$@"
        usr/lib/systemd/system/nvidia-cdi-refresh.service: |
          [Unit]
          ConditionPathExists=/dev/nvidiactl
          [Service]
          Type=oneshot
          ExecStart=/usr/bin/nvidia-ctk cdi generate
          [Install]
          WantedBy=multi-user.target
        usr/lib/systemd/system/nvidia-cdi-refresh.path: |
          [Path]
          PathChanged=/usr/lib/lab/nvml-version
          [Install]
          WantedBy=multi-user.target
        etc/nvidia-container-runtime/config.toml: |
          #accept-nvidia-visible-devices-envvar-when-unprivileged = true
          disable-require = false

          [nvidia-container-cli]
          #root = "/run/nvidia/driver"
          load-kmods = true

          [nvidia-container-runtime]
          mode = "auto"
      postinst: systemctl daemon-reload

- path: libnvidia-container/stable/rpm/x86_64
  format: rpm
  signs: metadata
  key: libnvidia-container/gpgkey
  versions: *toolkits
  packages: *toolkit

- path: doca/3.5.0/debian13/x86_64
  key: doca/public_keys/nvidia-doca-debian-gpg-public-key.gpg
  versions: &ofed ["26.07-OFED.26.07.0.7.7.1"]
  packages: &doca
    - name: doca-ofed
      versions: ["3.5.0-077000"]
      control:
        Depends: mlnx-ofed-kernel-dkms (= 26.07-OFED.26.07.0.7.7.1), ofed-scripts, opensm, mlnx-fw-updater
    - &firmware
      name: mlnx-fw-updater
      postinst: '[ "${RUN_FW_UPDATER:-yes}" = no ] || touch /var/lib/firmware-was-flashed'
    - name: ofed-scripts
      files:
        usr/bin/ofed_info: "#!/bin/sh\necho OFED-internal-26.07-0.7.7:\n"
    - name: mlnx-ofed-kernel-dkms
      control: {Depends: dkms}
      files:
        usr/src/mlnx-ofed-kernel-26.07/lab.json: '{"version": "26.07-0.7.7", "modules": ["mlx5_core"]}'
      postinst: dkms add mlnx-ofed-kernel/26.07; dkms install mlnx-ofed-kernel/26.07
      prerm: dkms remove mlnx-ofed-kernel/26.07

- path: doca/3.4.0/debian13/x86_64
  key: doca/public_keys/nvidia-doca-debian-gpg-public-key.gpg
  versions: ["26.04-OFED.26.04.0.8.6.1"]
  packages:
    - name: doca-ofed
      versions: ["3.4.0-086000"]
      control:
        Depends: mlnx-ofed-kernel-dkms (= 26.04-OFED.26.04.0.8.6.1), ofed-scripts, opensm, mlnx-fw-updater
    - *firmware
    - name: ofed-scripts
      files:
        usr/bin/ofed_info: "#!/bin/sh\necho OFED-internal-26.04-0.8.6:\n"
    - name: mlnx-ofed-kernel-dkms
      control: {Depends: dkms}
      files:
        usr/src/mlnx-ofed-kernel-26.04/lab.json: '{"version": "26.04-0.8.6", "modules": ["mlx5_core"]}'
      postinst: dkms add mlnx-ofed-kernel/26.04; dkms install mlnx-ofed-kernel/26.04
      prerm: dkms remove mlnx-ofed-kernel/26.04

- path: doca/3.5.0/ubuntu24.04/x86_64
  key: doca/public_keys/nvidia-doca-debian-gpg-public-key.gpg
  versions: *ofed
  packages: *doca

- path: doca/3.5.0/rhel9/x86_64
  format: rpm
  key: doca/public_keys/nvidia-doca-rpm-gpg-public-key.asc
  versions: *ofed
  packages: *doca
