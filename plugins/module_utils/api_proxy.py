"""The proxy to the API servers that Kubespray's clusters expect on each worker's loopback."""

from __future__ import annotations

import json
from collections.abc import Sequence

from . import files
from .host import Host
from .steps import Step

# Kubespray's own name, so that a later run of it replaces our pod instead of fighting for the port.
MANIFEST = "/etc/kubernetes/manifests/nginx-proxy.yml"
FOLDER = "/etc/kubernetes/gpufleet-proxy"


def plan(host: Host, image: str, port: int, servers: Sequence[str]) -> list[Step]:
    if host.exists(MANIFEST) and not host.peek(MANIFEST).startswith(files.HEADER):
        return []
    config = (
        "events { worker_connections 4096; }\nstream {\n  upstream api {\n    least_conn;\n"
        + "".join(f"    server {server};\n" for server in servers)
        + f"  }}\n  server {{\n    listen 127.0.0.1:{port};\n    proxy_pass api;\n"
        + "    proxy_connect_timeout 2s;\n    proxy_timeout 1h;\n  }\n}\n"
    )
    container = {"name": "nginx-proxy", "image": image, "volumeMounts": [{"name": "config", "mountPath": "/etc/nginx"}]}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "nginx-proxy", "namespace": "kube-system", "labels": {"k8s-app": "kube-nginx"}},
        "spec": {
            "hostNetwork": True,
            "priorityClassName": "system-node-critical",
            "containers": [container],
            "volumes": [{"name": "config", "hostPath": {"path": FOLDER}}],
        },
    }
    return files.own_file(host, f"{FOLDER}/nginx.conf", config) + files.own_file(
        host, MANIFEST, f"---\n{json.dumps(pod)}\n"
    )
