"""Turns the NIC policies into device plugins, and the networks into attachment definitions."""

import json

import api

MELLANOX, SRIOV = "/apis/mellanox.com/v1alpha1", "/apis/sriovnetwork.openshift.io/v1"
POLICIES, NODE_POLICIES = f"{MELLANOX}/nicclusterpolicies", f"{MELLANOX}/nicnodepolicies"
ATTACHMENTS = "/apis/k8s.cni.cncf.io/v1"
DAEMON_SETS = api.DAEMON_SETS
PLUGINS = {
    "rdmaSharedDevicePlugin": ("rdma-shared-dp-ds", "rdma_plugin"),
    "sriovDevicePlugin": ("network-operator-sriov-device-plugin", "exclusive_plugin"),
}
NETWORKS = [f"{MELLANOX}/{kind}networks" for kind in ("ipoib", "macvlan", "hostdevice")]
NETWORKS += [f"{SRIOV}/{kind}networks" for kind in ("sriov", "sriovib")] * api.SETTINGS["sriov"]


def plugin(policy, name, program, image, config, spec):
    return api.daemon_set(
        policy,
        name,
        image,
        f"exec sh /host/opt/lab/bin/enter {program}",
        {"CONFIG": config},
        hostNetwork=True,
        nodeSelector={"feature.node.kubernetes.io/pci-15b3.present": "true", **spec.get("nodeSelector", {})},
        affinity={"nodeAffinity": spec.get("nodeAffinity", {})},
        tolerations=spec.get("tolerations", []),
    )


def deploy(path, policy, suffix, barred):
    """Returns the names of its DaemonSets."""
    api.take_time_over(policy)
    spec, ready = policy["spec"], {}
    for section, (name, program) in PLUGINS.items():
        if section in spec and section not in barred:
            image = "{repository}/{image}:{version}".format(**spec[section])
            ready[name + suffix] = plugin(policy, name + suffix, program, image, spec[section]["config"], spec)
    state = "error" if spec.keys() & barred else "ready" if all(ready.values()) else "notReady"
    api.patch(f"{path}/{policy['metadata']['name']}/status", {"status": {"state": state}})
    return list(ready)


def attach(network):
    owner = {key: network["metadata"][key] for key in ("name", "uid")}
    config = {"cniVersion": "0.3.1", "type": network["kind"], "ipam": json.loads(network["spec"]["ipam"])}
    body = {
        "apiVersion": "k8s.cni.cncf.io/v1",
        "kind": "NetworkAttachmentDefinition",
        "spec": {"config": json.dumps(config)},
    }
    path = (
        f"{ATTACHMENTS}/namespaces/{network['spec']['networkNamespace']}/network-attachment-definitions/{owner['name']}"
    )
    api.apply(path, {**body, "metadata": {"name": owner["name"], "labels": {"generated": "true"}}})
    return path


def reconcile():
    cluster = next((one for one in api.items(POLICIES) if one["metadata"]["name"] == "nic-cluster-policy"), None)
    if not cluster:
        return
    wanted = deploy(POLICIES, cluster, "", set())
    for policy in api.items(NODE_POLICIES):
        wanted += deploy(NODE_POLICIES, policy, f"-{policy['metadata']['name']}", cluster["spec"].keys() & PLUGINS)
    for name in {one["metadata"]["name"] for one in api.items(DAEMON_SETS)} - set(wanted):
        if "node-feature" not in name and not name.startswith("sriov-"):
            api.delete(f"{DAEMON_SETS}/{name}")
    if "nvIpam" in cluster["spec"]:
        crd = json.loads(api.get(f"/api/v1/namespaces/{api.NAMESPACE}/configmaps/nv-ipam")["data"]["crd"])
        api.apply(f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{crd['metadata']['name']}", crd)
    made = [attach(network) for path in NETWORKS for network in api.items(path)]
    for one in api.items(f"{ATTACHMENTS}/network-attachment-definitions?labelSelector=generated"):
        path = "{}/namespaces/{namespace}/network-attachment-definitions/{name}".format(ATTACHMENTS, **one["metadata"])
        if path not in made:
            api.delete(path)


api.control(reconcile, POLICIES, NODE_POLICIES, DAEMON_SETS, *NETWORKS)
