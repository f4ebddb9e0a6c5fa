"""The SR-IOV operator: gives each node its virtual functions some seconds after its policy, and says so in its state.

Unless its config disables that, it first evicts every pod with a resource of its prefix, and ends by uncordoning.
"""

import json
import time

import api

FOLDER = f"/apis/sriovnetwork.openshift.io/v1/namespaces/{api.NAMESPACE}"
CONFIGS, POLICIES, STATES = (
    f"{FOLDER}/{kind}" for kind in ("sriovoperatorconfigs", "sriovnetworknodepolicies", "sriovnetworknodestates")
)
FINALIZER = "operatorconfig.finalizers.sriovnetwork.openshift.io"
PLUGIN, IMAGE = "sriov-device-plugin-", "nvcr.io/nvidia/mellanox/sriov-network-device-plugin:network-operator-v26.7.1"
# Says which policies a node has been set up for, and so brings their plugins.
DONE = "lab.example.com/sriov-"


def counts(interfaces):
    return {one["pciAddress"]: one["numVfs"] for one in interfaces or [] if one.get("numVfs")}


def report(name, **status):
    api.patch(f"{STATES}/{name}/status", {"status": status})


def drain(name):
    api.patch(f"/api/v1/nodes/{name}", {"spec": {"unschedulable": True}})
    for pod in api.items(f"/api/v1/pods?fieldSelector=spec.nodeName={name}"):
        if any(
            key.startswith("nvidia.com/")
            for one in pod["spec"]["containers"]
            for key in one["resources"].get("limits", {})
        ):
            api.delete("/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"]))


def start_plugin(config, policy):
    name, spec = policy["metadata"]["name"], policy["spec"]
    entry = {"resourcePrefix": "nvidia.com", "resourceName": spec["resourceName"], "functions": spec["numVfs"]}
    resources = {"resourceList": [{**entry, "selectors": {"pciAddresses": spec["nicSelector"]["rootDevices"]}}]}
    placement = {"nodeSelector": {DONE + name: "true"}, "tolerations": [{"operator": "Exists"}], "hostNetwork": True}
    command = "exec sh /host/opt/lab/bin/enter exclusive_plugin"
    api.daemon_set(config, PLUGIN + name, IMAGE, command, {"CONFIG": json.dumps(resources)}, **placement)


def configure(config, node, policies):
    name, labels = node["metadata"]["name"], node["metadata"]["labels"]
    chosen = [one for one in policies if one["spec"]["nodeSelector"].items() <= labels.items()]
    interfaces = [
        {"pciAddress": address, "numVfs": one["spec"]["numVfs"]}
        for one in chosen
        for address in one["spec"]["nicSelector"]["rootDevices"]
    ]
    body = {"apiVersion": config["apiVersion"], "kind": "SriovNetworkNodeState", "metadata": {"name": name}}
    state = api.apply(f"{STATES}/{name}", {**body, "spec": {"interfaces": interfaces}})
    if counts(interfaces) != counts(state.get("status", {}).get("interfaces")):
        # Until its daemon looks, the state still says what it said of the old policy.
        time.sleep(1)
        report(name, syncStatus="InProgress")
        if not config["spec"]["disableDrain"]:
            drain(name)
        time.sleep(api.LAG_SECONDS)
        if not config["spec"]["disableDrain"]:
            api.patch(f"/api/v1/nodes/{name}", {"spec": {"unschedulable": None}})
    done = {DONE + one["metadata"]["name"]: "true" for one in chosen}
    api.label(node, {**{key: None for key in labels if key.startswith(DONE)}, **done})
    report(name, syncStatus="Succeeded", interfaces=interfaces)


def reconcile():
    for config in api.items(CONFIGS):
        is_leaving = "deletionTimestamp" in config["metadata"]
        policies = [] if is_leaving else api.items(POLICIES)
        if is_leaving:
            for state in api.items(STATES):
                api.delete(f"{STATES}/{state['metadata']['name']}")
        else:
            for node in api.items("/api/v1/nodes?labelSelector=feature.node.kubernetes.io/pci-15b3.present"):
                configure(config, node, policies)
        for policy in policies:
            start_plugin(config, policy)
        wanted = [PLUGIN + policy["metadata"]["name"] for policy in policies]
        for name in (one["metadata"]["name"] for one in api.items(api.DAEMON_SETS)):
            if name.startswith(PLUGIN) and name not in wanted:
                api.delete(f"{api.DAEMON_SETS}/{name}")
        api.patch(f"{CONFIGS}/default", {"metadata": {"finalizers": [] if is_leaving else [FINALIZER]}})


api.control(reconcile, CONFIGS, POLICIES, "/api/v1/nodes")
