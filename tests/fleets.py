"""Made-up fleets of any size, for the tests and the benchmark."""

from dataclasses import replace

from plugins.module_utils.evidence import pcie
from plugins.module_utils.nvidia_smi import DriverGpu, DriverReport
from plugins.plugin_utils.cluster import placement, stacks
from plugins.plugin_utils.devices import rdma_pools
from plugins.plugin_utils.diagnosis.case import Case, Cluster
from tests.unit.support import surveyed

DRIVER = "595.91.07"
SOCKETS = [{"hostPath": {"path": "/var/lib/kubelet/device-plugins"}}]
PLUGINS = {
    "nvidia-device-plugin": "nvidia/k8s-device-plugin",
    "rdma-shared-dp-ds": "mellanox/k8s-rdma-shared-dev-plugin",
}
POOLS = {"configList": [{"resourceName": "rdma_ib", "rdmaHcaMax": 100, "selectors": {"deviceIDs": ["1021"]}}]}


def running(host):
    """The survey of a host whose driver is up."""
    survey = surveyed(host)
    driver = DriverReport(DRIVER, [DriverGpu(gpu.pci_address, "H100", None) for gpu in survey.gpus])
    versions = {"nvidia_driver": DRIVER, "containerd": "2.3.0"}
    return replace(survey, driver=driver, versions=versions, fabric_manager_active=True, cgroup_version=2)


def healthy_facts(host, survey):
    empty = {name: {} for name in ("stale_specs", "link_downs", "guids")}
    gpu = {"flavour": "open", "unbuilt_kernels": [], "has_toolkit": True, "has_device_links": True}
    runtime = {"kind": "containerd", "unit": "containerd", "active": True, "default": "runc", "cdi": True}
    return {
        "modules": ["nvidia"],
        "pcie": pcie.read(host, survey),
        "gpu": {**gpu, **empty},
        "rdma": {"devices": ["uverbs0", "umad0", "rdma_cm"], "unbuilt_kernels": [], **empty},
        "runtime": {**runtime, "handlers": {"runc": True, "nvidia": True}, "locked_memory": "infinity"},
        "kubelet": {"running": True, "cgroup_driver": "systemd"},
    }


def plugin_pod(name, node):
    return {
        "metadata": {"name": f"{name}-{node}", "namespace": "n", "ownerReferences": [{"kind": "DaemonSet"}]},
        "spec": {"containers": [{"image": PLUGINS[name]}], "volumes": SOCKETS},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    }


def healthy_cases(host, count):
    survey = replace(running(host), membership="kubeadm")
    facts, pools = healthy_facts(host, survey), rdma_pools.parse(POOLS)
    agents = [stacks.Agent("n", name, plugin_pod(name, "")["spec"]) for name in PLUGINS]
    policy = {"spec": {"cdi": {"enabled": True}}}
    cluster, cases = Cluster(agents=agents, gpu_policy=policy, pools=lambda _node: pools), []
    for name in (f"gpu-{number:04}" for number in range(count)):
        offers = {"nvidia.com/gpu": str(len(survey.gpus)), "rdma/rdma_ib": "100"}
        node = {
            "metadata": {"name": name, "labels": {f"{placement.NFD_PREFIX}pci-10de.present": "true"}},
            "spec": {},
            "status": {"conditions": [{"type": "Ready", "status": "True"}], "allocatable": offers},
        }
        cluster.nodes.append(node)
        cluster.pods[name] = [plugin_pod(plugin, name) for plugin in PLUGINS]
        cases.append(Case(name, facts, survey, gpu=True, rdma=True, is_node=True, node=node, cluster=cluster))
    return cases, cluster
