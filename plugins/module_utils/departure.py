"""Takes what a cluster left on a host away again. The driver, the toolkit and the runtime stay."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass

from . import (
    api_proxy,
    checkpoint,
    containerd_service,
    control_plane,
    credentials,
    etcd,
    host_names,
    network,
    occupancy,
    rke2_release,
    static_pods,
    units,
)
from .errors import Refusal
from .host import Host
from .layers import kube_vip
from .steps import Plan, Step

UNFINISHED = "/var/lib/gpufleet/unfinished/departure"
KUBELET_FOLDER = "/var/lib/kubelet"
RKE_CONTAINERS = ("kubelet", "kube-proxy", "nginx-proxy", "service-sidekick")
NETWORK_FOLDERS = ("/etc/cni/net.d", "/var/lib/cni", "/run/flannel", "/run/calico")
NETWORK_LINKS = ("cni0", "flannel.1", "vxlan.calico", "cilium_host", "cilium_vxlan", "kube-ipvs0", "nodelocaldns")
STAMPS = (occupancy.CLUSTER_STAMP, occupancy.UNFINISHED_INIT, occupancy.UNFINISHED_JOIN)
OWN_FILES = (control_plane.TUNING, control_plane.ROLLBACK, checkpoint.PATH)
CONTROL_PLANE_FILES = (
    "/etc/kubernetes/manifests/kube-apiserver.yaml",
    "/var/lib/rancher/rke2/server/db",
    "/var/lib/etcd/member",
)


@dataclass(frozen=True)
class Leaver:
    """What the host is taken for."""

    distribution: str
    authority: str
    staying_addresses: Sequence[str] = ()
    is_control_plane: bool = False
    node_name: str | None = None
    containerd_config: str = "/etc/containerd/config.toml"


def _require_leaving(host: Host, leaver: Leaver) -> None:
    occupancy.require_no_other_cluster(host, leaver.authority)
    actual = occupancy.kubelet_name(host)
    if leaver.node_name and actual not in (None, leaver.node_name):
        raise Refusal(f"This host is the Node {actual}, and not {leaver.node_name}. Check its ansible_host.")
    for address in set(network.addresses(host)) & set(leaver.staying_addresses):
        raise Refusal(f"This host has {address}, the address of a Node that was not named. Check its ansible_host.")
    if not leaver.is_control_plane:
        for path in filter(host.exists, CONTROL_PLANE_FILES):
            raise Refusal(
                f"This host has {path}, so it is more than the worker that it was taken for. Check its groups."
            )


def plan(host: Host, leaver: Leaver) -> Plan:
    _require_leaving(host, leaver)
    steps = _plan_leaving(host, leaver.distribution) + credentials.plan_removal(host, leaver.containerd_config)
    kept = (
        f"This host keeps its etcd snapshots in {etcd.SNAPSHOTS}. They hold the cluster's Secrets; "
        "delete them when you no longer need them."
    )
    return Plan(steps, cautions=[kept] if host.glob(f"{etcd.SNAPSHOTS}/*") else [])


def _plan_leaving(host: Host, distribution: str) -> list[Step]:
    # RKE takes the certificates away itself, and leaves the pods running.
    noted = any(map(host.exists, (UNFINISHED, *STAMPS)))
    if not (occupancy.authority(host) or noted or host.glob(f"{KUBELET_FOLDER}/pods/*")):
        return []

    def leave() -> None:
        host.write(UNFINISHED, json.dumps({"format": 1}))
        {"kubeadm": _reset_kubeadm, "rke": _remove_rke, "rke2": _uninstall_rke2}[distribution](host)
        _empty(host, *NETWORK_FOLDERS)
        for link in NETWORK_LINKS:
            host.execute(["ip", "link", "delete", link])
        host.remove(UNFINISHED)

    return [Step(f"stop its pods and remove what {distribution} left", leave)]


def _reset_kubeadm(host: Host) -> None:
    host.execute(["systemctl", "stop", "kubelet"])
    _unmount(host, KUBELET_FOLDER)
    socket = f"--cri-socket=unix://{containerd_service.socket(host)}"
    data = static_pods.flag(host, "etcd", "data-dir")
    shared = kube_vip.own_address(host)
    # Its etcd member is gone already, or goes with the cluster. With this file kubeadm would wait for an API.
    host.remove(static_pods.ADMIN_KUBECONFIG)
    commands = [["kubeadm", "reset", "--force", "--skip-phases=remove-etcd-member", socket]]
    if data:
        commands.append(["rm", "--recursive", "--force", f"{data}/member"])
    host.run_job("kubeadm-reset", [*commands, ["rm", "--recursive", "--force", *STAMPS, *OWN_FILES]], {})
    if shared in network.addresses(host):
        host.run("ip", "address", "delete", f"{shared}/32", "dev", network.addresses(host)[str(shared)])
    _empty(host, api_proxy.FOLDER, "/etc/kubernetes/ssl")
    host_names.remove(host)


def _remove_rke(host: Host) -> None:
    # The kubelet goes first, or it would start the pods again.
    for pattern in (*(f"^/?{name}$" for name in RKE_CONTAINERS), "^/?k8s_"):
        containers = host.run("docker", "ps", "--all", "--quiet", f"--filter=name={pattern}").split()
        if containers:
            host.run("docker", "rm", "--force", "--volumes", *containers)
    _empty(host, KUBELET_FOLDER, "/etc/kubernetes")


def _uninstall_rke2(host: Host) -> None:
    script = rke2_release.program(host, "rke2-uninstall.sh")
    if script:
        host.run_job("rke2-uninstall", [[script]], {})
    elif occupancy.authority(host):
        raise Refusal(f"rke2-uninstall.sh is not below {', '.join(rke2_release.PREFIXES)}. Run it from where RKE2 is.")
    host.remove(units.drop_in("rke2-agent"))


def _unmount(host: Host, folder: str) -> None:
    """Whatever is still mounted there is someone's volume, which a recursive removal would empty."""

    def mounts() -> list[str]:
        places = [line.split()[1] for line in host.peek("/proc/mounts").splitlines()]
        below = f"/{host.path(folder).resolve().relative_to(host.root)}/"
        return [place.replace("\\040", " ") for place in reversed(places) if place.startswith(below)]

    for place in mounts():
        host.execute(["umount", place], timeout=60)
    for place in mounts():
        raise Refusal(f"{place} cannot be unmounted, so {folder} was left. Unmount it, and run again.")


def _empty(host: Host, *folders: str) -> None:
    for folder in filter(host.exists, folders):
        _unmount(host, folder)
        host.run("find", f"{folder}/", "-xdev", "-mindepth", "1", "-delete")
