---
# Clusters that others built, which tests/lab/others.py sets up, and the hosts that join them.
machines:
  - name: rke-cp
    history: &rke-node |
      echo "deb [trusted=yes] http://192.0.2.1:8080/docker/debian trixie stable" >/etc/apt/sources.list
      apt-get -qq update
      apt-get -qq install -oDpkg::Options::=--force-confold 'docker-ce=5:20.10.*' 'docker-ce-cli=5:20.10.*'
      mkdir -p /etc/docker
      echo '{"insecure-registries": ["192.0.2.1:5000"]}' >/etc/docker/daemon.json
      systemctl start docker
      useradd --create-home --gid docker --password '*' docker
      # As old as the cluster: OpenSSH before 8.8 takes RSA keys by SHA-1.
      echo PubkeyAcceptedAlgorithms +ssh-rsa >>/etc/ssh/sshd_config
      systemctl reload ssh
  - {name: rke-old, history: *rke-node}
  - name: rke-admin
    system: centos7
    vars: {ansible_user: ops}
    history: /opt/lab/bin/become-centos7 http://192.0.2.1:8080
  - name: centos-1
    system: centos7
    profile: t4
    history: |
      /opt/lab/bin/become-centos7 http://192.0.2.1:8080
      /opt/lab/bin/install-run-file 440.95.01
      echo AllowTcpForwarding no >>/etc/ssh/sshd_config
      systemctl reload ssh
  - {name: debian-1, profile: t4, history: &driver /opt/lab/bin/install-run-file 580.126.20}
  - {name: spray-cp}
  - name: spray-1
    profile: v100-ib
    vars: {ofed_source: inbox}
    history: *driver
  - {name: rke2-cp}
  - {name: rke2-1, profile: t4}
  - {name: rke2-2, profile: t4, history: *driver}
