"""RKE2's agent, around the real containerd and kubelet; and the one page of its supervisor. rke2.py VERSION COMMAND"""

import hashlib
import http.server
import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import yaml

VERSION, COMMAND = sys.argv[1:3]
AGENT, SOCKET = Path("/var/lib/rancher/rke2/agent"), "/run/k3s/containerd/containerd.sock"
CRI = 'plugins."io.containerd.grpc.v1.cri"'


def fatal(message):
    sys.exit(f'level=fatal msg="{message}"')


def supervise():
    class Page(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(Path("/etc/kubernetes/pki/ca.crt").read_bytes())

    server, tls = http.server.HTTPServer(("", 9345), Page), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("/etc/kubernetes/pki/apiserver.crt", "/etc/kubernetes/pki/apiserver.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.serve_forever()


def authenticate(config):
    """The token pins the CA at every start, and lets the agent in only until that has a certificate."""
    authority = urllib.request.urlopen(f"{config['server']}/cacerts", context=ssl._create_unverified_context()).read()
    parts = re.fullmatch(r"K10([0-9a-f]{64})::(\w{6}\.\w{16})", config.get("token", ""))
    if not parts or parts[1] != hashlib.sha256(authority).hexdigest():
        fatal("token CA hash does not match the Cluster CA certificate hash")
    (AGENT / "server-ca.crt").write_bytes(authority)
    cluster = {"server": config["server"].replace(":9345", ":6443"), "certificate-authority": f"{AGENT}/server-ca.crt"}
    bootstrap = {
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": {"token": parts[2]}}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "c",
    }
    (AGENT / "bootstrap.kubeconfig").write_text(json.dumps(bootstrap))


def containerd_config(config):
    runtimes = {"runc": "/opt/unpacked/runc/usr/sbin/runc", "nvidia": shutil.which("nvidia-container-runtime")}
    if not runtimes.get(config.get("default-runtime", "runc")):
        fatal(f"default runtime {config['default-runtime']} was not found")
    registries = Path(config.get("private-registry", "/etc/rancher/rke2/registries.yaml"))
    text = (
        f'version = 2\n[grpc]\naddress = "{SOCKET}"\n[{CRI}]\nrestrict_oom_score_adj = true\nenable_cdi = true\n'
        f'sandbox_image = "registry.k8s.io/pause:3.10.1"\n'
        f'cni.bin_dir = "/opt/unpacked/containernetworking-plugins/usr/lib/cni"\n'
        f'containerd.default_runtime_name = "{config.get("default-runtime", "runc")}"\n'
    )
    for name, program in runtimes.items():
        options = f'options = {{BinaryName = "{program}", SystemdCgroup = true}}'
        text += f'[{CRI}.containerd.runtimes.{name}]\nruntime_type = "io.containerd.runc.v2"\n{options}\n' * bool(
            program
        )
    for name, mirror in (
        (yaml.safe_load(registries.read_text()) if registries.exists() else {}).get("mirrors", {}).items()
    ):
        text += f'[{CRI}.registry.mirrors."{name}"]\nendpoint = {json.dumps(mirror["endpoint"])}\n'
    return text


def agent():
    config, folder = {}, Path("/etc/rancher/rke2")
    for path in [*folder.glob("config.yaml"), *sorted(folder.glob("config.yaml.d/*.yaml"))]:
        config.update(yaml.safe_load(path.read_text()))
    (AGENT / "etc/containerd").mkdir(parents=True, exist_ok=True)
    authenticate(config)
    (AGENT / "etc/containerd/config.toml").write_text(containerd_config(config))
    os.environ["PATH"] += ":/opt/unpacked/containerd/usr/bin:/opt/unpacked/runc/usr/sbin"
    subprocess.Popen(["containerd", "--config", AGENT / "etc/containerd/config.toml"])
    while not Path(SOCKET).exists():
        time.sleep(0.1)
    flags = {
        "bootstrap-kubeconfig": AGENT / "bootstrap.kubeconfig",
        "kubeconfig": AGENT / "kubelet.kubeconfig",
        "container-runtime-endpoint": f"unix://{SOCKET}",
        "hostname-override": config["node-name"],
        "node-ip": config["node-ip"],
        "cgroup-driver": "systemd",
        "eviction-hard": "nodefs.available<100Mi",
        "image-gc-high-threshold": 100,
        "version": VERSION,
    }
    kubelet = subprocess.Popen(
        ["/opt/programs/main/bin/kubelet", *(f"--{name}={value}" for name, value in flags.items())]
    )
    subprocess.run(["systemd-notify", "--ready"], check=True)
    fatal(f"kubelet exited: {kubelet.wait()}")


{"--version": lambda: print(f"rke2 version {VERSION} (stand-in)"), "supervisor": supervise, "agent": agent}[COMMAND]()
