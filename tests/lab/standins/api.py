"""The little of the Kubernetes API that the stand-in pods need."""

import json
import os
import ssl
import threading
import time
import urllib.error
import urllib.request

NODE = os.environ["NODE_NAME"]
NAMESPACE = os.environ["NAMESPACE"]
SETTINGS = json.loads(os.environ.get("SETTINGS", "null"))
_TLS = ssl.create_default_context(cadata=os.environ["AUTHORITY"])


def _open(method, path, body=None, content="json"):
    request = urllib.request.Request(
        f"https://{os.environ['KUBERNETES_SERVICE_HOST']}{path}",
        json.dumps(body).encode() if body else None,
        {"Authorization": f"Bearer {os.environ['TOKEN']}", "Content-Type": f"application/{content}"},
        method=method,
    )
    return urllib.request.urlopen(request, context=_TLS, timeout=60 if "watch" in path else 2)


def get(path):
    return json.load(_open("GET", path))


def items(path):
    return get(path)["items"]


def apply(path, body):
    return json.load(_open("PATCH", f"{path}?fieldManager=operator&force=true", body, "apply-patch+yaml"))


def delete(path):
    _open("DELETE", path)


def patch(path, body):
    _open("PATCH", path, body, "merge-patch+json")


def label(node, labels):
    if any(node["metadata"]["labels"].get(key) != value for key, value in labels.items()):
        patch(f"/api/v1/nodes/{node['metadata']['name']}", {"metadata": {"labels": labels}})


def daemon_set(name, image, command, environment, strategy="RollingUpdate", **pod):
    """Applies a DaemonSet, and says whether it has pods and all of them are ready."""
    variables = [{"name": key, "value": value} for key, value in {"NAMESPACE": NAMESPACE, **environment}.items()]
    variables.append({"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}})
    container = {
        "name": "main",
        "image": image,
        "command": ["sh", "-c", command],
        "env": variables,
        "securityContext": {"privileged": True},
        "volumeMounts": [{"name": "host", "mountPath": "/host", "mountPropagation": "HostToContainer"}],
    }
    pod.update(
        serviceAccountName=NAMESPACE, containers=[container], volumes=[{"name": "host", "hostPath": {"path": "/"}}]
    )
    body = {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name},
        "spec": {
            "updateStrategy": {"type": strategy},
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": pod},
        },
    }
    status = apply(f"/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets/{name}", body)["status"]
    return 0 < status["desiredNumberScheduled"] == status["numberReady"]


def control(reconcile, *paths):
    """Calls `reconcile` now, and again whenever something under `paths` changes."""
    stale = threading.Event()

    def watch(path):
        while True:
            try:
                for _event in _open("GET", f"{path}?watch=1&timeoutSeconds=50"):
                    stale.set()
            except OSError:
                time.sleep(0.5)

    for path in paths:
        threading.Thread(target=watch, args=(path,), daemon=True).start()
    stale.set()
    while stale.wait():
        stale.clear()
        try:
            reconcile()
        except OSError as error:
            print(error, error.read() if isinstance(error, urllib.error.HTTPError) else "")
            stale.set()
        time.sleep(0.3)
