"""RKE v1.1.2 with all its recorded habits, around the real Kubernetes 1.17.5. It also takes Docker 20.10."""

import json
import sys
import time
from pathlib import Path

import rke_state
from rke_hosts import Api, Host

words = sys.argv[1:]
with Path("rke.calls").open("a") as calls:
    print(*words, file=calls)
if words == ["--version"]:
    sys.exit(print("rke version v1.1.2"))
PATH = Path(words[words.index("--config") + 1])
STATE, KUBECONFIG = PATH.with_suffix(".rkestate"), PATH.with_name(f"kube_config_{PATH.name}")
CONFIG = rke_state.with_defaults(PATH.read_text(), ignore_docker="--ignore-docker-version" in words)
UPDATE_ONLY = "--update-only" in words


def fatal(message):
    print(f'level=fatal msg="{message}"')
    sys.exit(1)


def tunnel():
    """The hosts that answer."""
    hosts = [host for host in map(Host, CONFIG["nodes"]) if host.docker_version]
    for host in hosts:
        if not host.docker_version.startswith(rke_state.DOCKER_SERIES) and not CONFIG["ignoreDockerVersion"]:
            fatal(f"Unsupported Docker version found [{host.docker_version}] on host [{host.address}]")
    return hosts


def snapshot():
    name = words[words.index("--name") + 1]
    for host in (host for host in tunnel() if "etcd" in host.node["role"]):
        save = f"ETCDCTL_API=3 /opt/programs/old/bin/etcdctl snapshot save /opt/rke/etcd-snapshots/{name}.zip"
        host.as_root(f"mkdir -p /opt/rke/etcd-snapshots; {save}")


def initiate():
    try:
        state = json.loads(STATE.read_text())
    except (OSError, ValueError):
        state = {}
        if not STATE.exists() and KUBECONFIG.exists():
            fatal("Failed to fetch cluster certs from nodes, aborting upgrade")
    bundle = state.get("desiredState", {}).get("certificatesBundle", {})
    if bundle and not bundle["kube-ca"].get("keyPEM"):
        fatal("CA Certificate or Key is empty")
    bundle = rke_state.certificates(bundle, CONFIG)
    state = {
        "desiredState": {"rkeConfig": CONFIG, "certificatesBundle": bundle},
        "currentState": state.get("currentState", {}),
    }
    STATE.write_text(json.dumps(state, indent=2))
    return state


def work_on_old(api, host, applied):
    if not api.node(host.name):
        fatal(f'[ \\"{host.name}\\" not found]')
    if CONFIG["services"]["kubelet"] != applied["services"]["kubelet"] or host.lacks_a_container():
        api.cordon(host.name, True)
        if CONFIG.get("upgradeStrategy", {}).get("drain"):
            api.drain(host.name)
    api.cordon(host.name, False)


def up(state):
    applied, bundle = state["currentState"].get("rkeConfig"), state["desiredState"]["certificatesBundle"]
    known = {node["address"]: node for node in applied["nodes"]} if applied else {}
    hosts, server = tunnel(), next(node["address"] for node in CONFIG["nodes"] if "controlplane" in node["role"])
    KUBECONFIG.write_text(rke_state.kubeconfig(bundle, server))
    for host in hosts:
        host.deploy_certificates(bundle, server)
        if "controlplane" in host.node["role"] and not applied:
            host.deploy_control_plane(CONFIG)
        elif (
            "controlplane" in host.node["role"]
            and bundle["kube-apiserver"] != state["currentState"]["certificatesBundle"]["kube-apiserver"]
        ):
            host.docker("restart kube-apiserver kube-controller-manager")
    api = Api(bundle, server) or fatal("etcd cluster is unhealthy")
    if "rotateCertificates" in CONFIG:
        return
    for address in set(known) - {node["address"] for node in CONFIG["nodes"]}:
        api.call("DELETE", f"nodes/{known[address]['hostnameOverride']}")
        Host(known[address]).clean()
    state["currentState"] = {
        "rkeConfig": {**CONFIG, "nodes": [host.node for host in hosts]},
        "certificatesBundle": bundle,
    }
    STATE.write_text(json.dumps(state, indent=2))
    api.save(state)
    if len(hosts) < len(CONFIG["nodes"]):
        fatal("cannot proceed with upgrade of worker since 1 host(s) cannot be reached prior to upgrade")
    for host in hosts:
        if host.address in known and "controlplane" not in host.node["role"]:
            work_on_old(api, host, applied)
        if host.address not in known or not UPDATE_ONLY:
            host.deploy_kubelet(CONFIG)
            # A test holds the run here, between the kubelet and kube-proxy, and may then end it.
            while host.has("/etc/lab/rke-waits"):
                time.sleep(0.3)
            if host.has("/etc/lab/rke-dies"):
                fatal("terminated")
            host.deploy_proxy()
    for host in hosts:
        api.sync(host, with_taints=host.address not in known)


if words[:2] == ["etcd", "snapshot-save"]:
    snapshot()
elif "--init" in words:
    initiate()
else:
    up(initiate())
    print('level=info msg="Finished building Kubernetes cluster successfully"')
