---
# The scenario's inventories give the groups.
machines:
  - {name: cp-1}
  - {name: cp-2}
  - {name: cp-3}
  - {name: h100-1, profile: h100-ib}
  - name: a100-1
    profile: a100-roce
    vars: {ofed_source: inbox}
    history: |
      /opt/lab/bin/install-run-file 580.126.20
      ip link add ens1np0 type veth peer name ens2np0
      ip address add 203.0.113.1/26 dev ens1np0
      ip address add 203.0.113.65/26 dev ens2np0
  - name: t4-1
    profile: t4
    history: |
      /opt/lab/bin/install-run-file 580.126.20
      ip link add side0 up type veth peer name side1
      ip address add 192.0.2.201/32 dev side0
