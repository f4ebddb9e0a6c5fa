"""How the RKE stand-in reaches the hosts, through Docker over SSH, and the API."""

import json
import os
import re
import shlex
import ssl
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from functools import cached_property

import rke_state

SSL = "/etc/kubernetes/ssl"
KUBECONFIG = f"--kubeconfig={SSL}/kubecfg-kube-node.yaml"
WORKER_CONTAINERS = ("service-sidekick", "kubelet", "kube-proxy")
# Each program is the host's own, since the images are only a shell.
IN_HOST = "--privileged --net=host --pid=host 192.0.2.1:5000/e2e-test-images/busybox:1.36.1-1 nsenter -t1 -m -u"


class Host:
    def __init__(self, node):
        self.node, self.address, self.name = node, node["address"], node["hostnameOverride"]

    def _ssh(self, *arguments, text=""):
        login = ["-i", os.path.expanduser(self.node["sshKeyPath"]), "-p", self.node["port"], "-l", self.node["user"]]
        options = ["BatchMode=yes", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "ConnectTimeout=3"]
        options += ["IdentitiesOnly=yes", "KexAlgorithms=curve25519-sha256"]
        command = ["ssh", "-F/dev/null", *(f"-o{option}" for option in options), *login, self.address, *arguments]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=False)

    def docker(self, line, text=""):
        done = self._ssh(f"docker {line}", text=text)
        if done.returncode:
            raise SystemExit(f'level=fatal msg="docker failed on host [{self.address}]: {done.stderr}"')
        return done.stdout

    def _takes_its_signature(self):
        """Its SSH library signs an RSA key's login by SHA-1, whatever the server announces. ssh cannot."""
        script = (
            "key=$(mktemp -u); ssh-keygen -q -t ed25519 -N '' -f $key; "
            f"/usr/sbin/sshd -T -h $key -C user={self.node['user']},host=a,addr=127.0.0.1; rm $key $key.pub"
        )
        return bool(re.search(r"(?m)^pubkeyacceptedalgorithms (.*,)?ssh-rsa(,|$)", self._ssh(script).stdout))

    @cached_property
    def docker_version(self):
        forwards = self._takes_its_signature() and "SSH-" in self._ssh("-W", "127.0.0.1:22").stdout
        return (
            forwards
            and self._ssh("DOCKER_API_VERSION=1.24 docker version --format '{{.Server.Version}}'").stdout.strip()
        )

    def lacks_a_container(self):
        return not set(WORKER_CONTAINERS) <= set(self.docker("ps --all --format '{{.Names}}'").split())

    def has(self, path):
        return self._ssh(f"test -e {path}").returncode == 0

    def as_root(self, script):
        self.docker(f"run --rm -i {IN_HOST} /bin/sh -e", script)

    def _start(self, name, flags):
        environment = "-e AWS_EC2_METADATA_DISABLED=true -e PATH=/usr/sbin:/usr/bin:/bin"
        run = f"run -d --restart=always --name={name} {environment} {IN_HOST} /opt/programs/old/bin/{name} {flags}"
        self.docker(f"start {name} 2>/dev/null || docker {run}")

    def deploy_certificates(self, bundle, server):
        """A host keeps the ones that it has, even another CA's."""
        files = {f"{SSL}/kubecfg-kube-node.yaml": rke_state.kubeconfig(bundle, server)}
        files[f"{SSL}/kube-ca.pem"] = bundle["kube-ca"]["certificatePEM"]
        if "controlplane" in self.node["role"]:
            files[f"{SSL}/kube-apiserver.pem"] = "".join(
                bundle["kube-apiserver"][part] for part in ("certificatePEM", "keyPEM")
            )
        if not self.has(f"{SSL}/kube-ca.pem"):
            self.as_root(
                f"mkdir -p {SSL}\n"
                + "".join(f"printf %s {shlex.quote(text)} >{path}\n" for path, text in files.items())
            )

    def deploy_control_plane(self, config):
        key = f"{SSL}/kube-apiserver.pem"
        self._start("etcd", "--data-dir=/var/lib/etcd")
        self._start(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:2379 --tls-cert-file={key} --tls-private-key-file={key} "
            f"--client-ca-file={SSL}/kube-ca.pem --service-account-key-file={key} --authorization-mode=RBAC "
            "--allow-privileged --kubelet-preferred-address-types=InternalIP "
            f"--service-cluster-ip-range={config['services']['kubeApi']['serviceClusterIpRange']}",
        )
        self._start(
            "kube-controller-manager", f"{KUBECONFIG} --leader-elect=false --service-account-private-key-file={key}"
        )
        self._start("kube-scheduler", f"{KUBECONFIG} --leader-elect=false")

    def deploy_kubelet(self, config):
        subnet = f"198.18.{self.address.rpartition('.')[2]}.0/24"
        bridge = {"cniVersion": "0.3.1", "name": "lab", "type": "bridge", "isDefaultGateway": True}
        network = json.dumps({**bridge, "ipam": {"type": "host-local", "subnet": subnet}})
        self.as_root(f"mkdir -p /etc/cni/net.d; echo '{network}' >/etc/cni/net.d/10-bridge.conf")
        # It is never started, so `docker container prune` removes it.
        self.docker(f"inspect service-sidekick >/dev/null 2>&1 || docker create --name=service-sidekick {IN_HOST}")
        extra = " ".join(
            f"--{name}={value}" for name, value in config["services"]["kubelet"].get("extraArgs", {}).items()
        )
        self._start(
            "kubelet",
            f"{KUBECONFIG} --hostname-override={self.name} --node-ip={self.node['internalAddress']} {extra} "
            "--fail-swap-on=false --eviction-hard='nodefs.available<100Mi' --image-gc-high-threshold=100 "
            "--network-plugin=cni --cni-bin-dir=/opt/unpacked/containernetworking-plugins/usr/lib/cni "
            "--pod-infra-container-image=192.0.2.1:5000/pause:3.10.1 --node-status-update-frequency=2s",
        )

    def deploy_proxy(self):
        self._start(
            "kube-proxy", f"{KUBECONFIG} --hostname-override={self.name} --conntrack-max-per-core=0 --oom-score-adj=0"
        )

    def clean(self):
        """The pods' containers run on."""
        if self.docker_version:
            self._ssh("docker rm -f " + " ".join(WORKER_CONTAINERS))
            self.as_root("rm -rf /etc/kubernetes/* /etc/cni/* /opt/cni/*")


class Api:
    def __init__(self, bundle, server):
        self.base, self.tls = (
            f"https://{server}:6443/api/v1",
            ssl.create_default_context(cadata=bundle["kube-ca"]["certificatePEM"]),
        )
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(bundle["kube-admin"]["certificatePEM"] + bundle["kube-admin"]["keyPEM"])
            file.flush()
            self.tls.load_cert_chain(file.name)

    def __bool__(self):
        return bool(self._await(lambda: self.call("GET", "namespaces/kube-system")))

    def _await(self, answer):
        deadline = time.monotonic() + 60
        while not (result := answer()) and time.monotonic() < deadline:
            time.sleep(0.2)
        return result

    def call(self, method, path, body=None):
        headers = {"Content-Type": "application/" + "merge-patch+" * (method == "PATCH") + "json"}
        request = urllib.request.Request(
            f"{self.base}/{path}", body and json.dumps(body).encode(), headers, method=method
        )
        try:
            return json.load(urllib.request.urlopen(request, context=self.tls, timeout=5))
        except OSError:
            return None

    def node(self, name):
        return next(iter(self.call("GET", f"nodes?labelSelector=kubernetes.io/hostname={name}")["items"]), None)

    def cordon(self, name, closed):
        self.call("PATCH", f"nodes/{name}", {"spec": {"unschedulable": closed}})

    def drain(self, name):
        for pod in self.call("GET", f"pods?fieldSelector=spec.nodeName={name}")["items"]:
            if all(owner["kind"] != "DaemonSet" for owner in pod["metadata"].get("ownerReferences", [])):
                self.call("DELETE", "namespaces/{namespace}/pods/{name}".format(**pod["metadata"]))

    def save(self, state):
        copy = {"metadata": {"name": "full-cluster-state"}, "data": {"full-cluster-state": json.dumps(state)}}
        folder = "namespaces/kube-system/configmaps"
        return self.call("PUT", f"{folder}/full-cluster-state", copy) or self.call("POST", folder, copy)

    def sync(self, host, *, with_taints):
        labels = {
            **{f"node-role.kubernetes.io/{role}": "true" for role in host.node["role"]},
            **host.node.get("labels", {}),
        }
        taints = host.node.get("taints", []) if with_taints else []
        if "worker" not in host.node["role"]:
            taints = [{"key": "node-role.kubernetes.io/controlplane", "value": "true", "effect": "NoSchedule"}]

        def attempt():
            node = self.node(host.name)
            if not node:
                return None
            present = node["spec"].get("taints", [])
            metadata = {"labels": labels, "resourceVersion": node["metadata"]["resourceVersion"]}
            metadata["annotations"] = {"rke.cattle.io/external-ip": host.address}
            spec = {"taints": present + [taint for taint in taints if taint not in present]}
            return self.call("PATCH", f"nodes/{host.name}", {"metadata": metadata, "spec": spec})

        self._await(attempt)
