"""Turns the one NicClusterPolicy with the right name into the shared device plugin's DaemonSet."""

import api

POLICIES = "/apis/mellanox.com/v1alpha1/nicclusterpolicies"


def deploy(spec):
    plugin = spec.get("rdmaSharedDevicePlugin")
    return not plugin or api.daemon_set(
        "rdma-shared-dp-ds",
        "{repository}/{image}:{version}".format(**plugin),
        "exec sh /host/opt/lab/bin/enter rdma_plugin",
        {"CONFIG": plugin["config"]},
        hostNetwork=True,
        nodeSelector={"feature.node.kubernetes.io/pci-15b3.present": "true"},
        affinity={"nodeAffinity": spec.get("nodeAffinity", {})},
        tolerations=spec.get("tolerations", []),
    )


def reconcile():
    for policy in api.items(POLICIES):
        name = policy["metadata"]["name"]
        state = "ignore" if name != "nic-cluster-policy" else "ready" if deploy(policy["spec"]) else "notReady"
        api.patch(f"{POLICIES}/{name}/status", {"status": {"state": state}})


api.control(reconcile, POLICIES, f"/apis/apps/v1/namespaces/{api.NAMESPACE}/daemonsets")
