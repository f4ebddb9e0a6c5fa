---
# The files that make the Debian root pass for each system. A host boots the newest kernel in /boot.
debian13:
  boot/vmlinuz-6.12.1-amd64: ""
ubuntu2404:
  boot/vmlinuz-6.8.0-1-generic: ""
  etc/os-release: |
    ID=ubuntu
    VERSION_ID="24.04"
    VERSION_CODENAME=noble
    PRETTY_NAME="Debian, passing for Ubuntu 24.04"
rocky9:
  boot/vmlinuz-5.14.0-1.el9.x86_64: ""
  etc/os-release: |
    ID="rocky"
    VERSION_ID="9.6"
    PRETTY_NAME="Debian, passing for Rocky Linux 9"
  etc/rpm/macros: |
    %_dbpath /var/lib/rpm
  etc/dnf/dnf.conf: |
    [main]
    gpgcheck=1
    best=1
    pluginpath=/usr/lib/lab/dnf
  etc/dnf/vars/releasever: "9"
  var/lib/rpm/.keep: ""
  etc/yum.repos.d/base.repo: |
    [base]
    name=base
    baseurl=@MIRROR@/rocky
    gpgcheck=1
    gpgkey=@MIRROR@/rocky/key
