"""RKE's state: the config in camel case with its defaults filled in, and the certificates."""

import base64
import json
import re
import subprocess
import tempfile
from pathlib import Path

import yaml

DEFAULT_KUBERNETES = "v1.17.6-rancher2-1"
DOCKER_SERIES = ("1.13.", "17.03.", "17.06.", "17.09.", "18.06.", "18.09.", "19.03.", "20.10.")
FREE_FORM = ("labels", "extra_args", "options")


def _camel(value):
    if isinstance(value, list):
        return [_camel(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        re.sub(r"[_-](.)", lambda found: found[1].upper(), key): item if key in FREE_FORM else _camel(item)
        for key, item in value.items()
        if item not in (None, "", [])
    }


def with_defaults(text, *, ignore_docker):
    config = {"sshKeyPath": "~/.ssh/id_rsa", "kubernetesVersion": DEFAULT_KUBERNETES, "prefixPath": "/"}
    config.update(_camel(yaml.safe_load(text)))
    config["ignoreDockerVersion"] = ignore_docker or config.get("ignoreDockerVersion", False)
    services = config.setdefault("services", {})
    for name, key, value in (
        ("kubeController", "clusterCidr", "10.42.0.0/16"),
        ("kubeApi", "serviceClusterIpRange", "10.43.0.0/16"),
        ("kubelet", "clusterDomain", "cluster.local"),
    ):
        services.setdefault(name, {}).setdefault(key, value)
    for node in config["nodes"]:
        node.update(
            port=str(node.get("port", 22)), hostnameOverride=node.get("hostnameOverride", node["address"]).lower()
        )
        node.setdefault("internalAddress", node["address"])
        node.setdefault("sshKeyPath", config["sshKeyPath"])
    return config


def _issue(subject, authority=None, names=()):
    with tempfile.TemporaryDirectory() as folder:
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            subject,
            "-keyout",
            "key",
            "-out",
            "crt",
        ]
        if authority:
            Path(folder, "ca").write_text(authority["certificatePEM"] + authority["keyPEM"])
            command += ["-CA", "ca", "-addext", "basicConstraints=CA:FALSE"]
        command += ["-addext", "subjectAltName=" + ",".join(f"IP:{name}" for name in names)] if names else []
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return {
            "certificatePEM": Path(folder, "crt").read_text(),
            "keyPEM": Path(folder, "key").read_text(),
            "names": list(names),
        }


def certificates(bundle, config):
    """Without a bundle it makes a new CA."""
    authority = bundle.get("kube-ca") or _issue("/CN=kube-ca")
    names = [node["address"] for node in config["nodes"] if "controlplane" in node["role"]]
    names += config.get("authentication", {}).get("sans", [])
    kept = bundle.get("kube-apiserver", {}).get("names") == names and "rotateCertificates" not in config
    return {
        "kube-ca": authority,
        "kube-apiserver": bundle["kube-apiserver"] if kept else _issue("/CN=kube-apiserver", authority, names),
        "kube-admin": _issue("/O=system:masters/CN=kube-admin", authority),
    }


def kubeconfig(bundle, server):
    def packed(name, part):
        return base64.b64encode(bundle[name][part].encode()).decode()

    cluster = {"server": f"https://{server}:6443", "certificate-authority-data": packed("kube-ca", "certificatePEM")}
    user = {
        "client-certificate-data": packed("kube-admin", "certificatePEM"),
        "client-key-data": packed("kube-admin", "keyPEM"),
    }
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "admin", "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}],
            "current-context": "local",
        }
    )
