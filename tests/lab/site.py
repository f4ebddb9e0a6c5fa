"""Starts and removes the whole lab: its closed network, its mirrors and its hosts."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import yaml

from . import inventory
from .build import build, kernel_root
from .host import RUNC, Host
from .layout import CHECKOUT, GATEWAY, KUBECONFIG, NAMESPACE, SOURCE, SSH_CONFIG, STATE, run, write

NAMESPACE_FILE = Path("/run/netns", NAMESPACE)
INSIDE = ("nsenter", f"--net={NAMESPACE_FILE}")


def load_hosts(fleet):
    machines = yaml.safe_load((SOURCE / f"fleets/{fleet}.yml").read_text())["machines"]
    return [Host(number=number, **entry) for number, entry in enumerate(machines, 1)]


def build_for(hosts):
    artifacts = build()
    if any(host.real_kernel for host in hosts):
        folder = kernel_root.build()
        roots = {"container": folder / "container", "machine": folder / "root"}
        return replace(artifacts, packages=folder / "mirror", kernel_roots=roots)
    return artifacts


def up(hosts):
    artifacts = build_for(hosts)
    clear()
    open_namespace()
    STATE.mkdir(mode=0o700)
    (STATE / "programs").symlink_to(artifacts.programs)
    (STATE / "unpacked").symlink_to(artifacts.root.parent / "unpacked")
    network = f"link add br0 address 02:00:00:00:00:fe up type bridge\naddr add {GATEWAY}/24 dev br0"
    run("ip", "-n", NAMESPACE, "-batch", "-", input=network)
    _start_mirrors(artifacts)
    _set_up_ssh()
    for host in hosts:
        root = artifacts.kernel_roots.get(host.real_kernel, artifacts.root)
        host.create(root, (artifacts.packages / "debian/archive-key.gpg").read_bytes())
        _start(host.name, "unshare", "--mount", sys.executable, "-m", "tests.lab.host", host.folder / "host.json")
    inventory.write_for(hosts)
    for host in hosts:
        wait_for(host)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: host.shell(host.history), [host for host in hosts if host.history]))


def wait_for(host):
    deadline = time.monotonic() + 300
    probe = [*INSIDE, "ssh", "-F", SSH_CONFIG, "-l", "root", host.address, "true"]
    while subprocess.run(probe, capture_output=True, stdin=subprocess.DEVNULL, check=False).returncode:
        log = (STATE / "logs" / host.name).read_text()
        if time.monotonic() > deadline or "Traceback" in log:
            raise RuntimeError(f"{host.name} did not boot:\n{log}")
        time.sleep(0.2)


def _start_mirrors(artifacts):
    served = STATE / "mirror"
    served.mkdir()
    for path in artifacts.packages.iterdir():
        (served / path.name).symlink_to(path)
    (served / "charts").symlink_to(artifacts.charts)
    _start("mirror", sys.executable, "-m", "tests.lab.mirror", served)
    start_registry("registry", artifacts.images, {"addr": f"{GATEWAY}:5000"})


def start_registry(name, images, http, **more):
    settings = {"version": 0.1, "log": {"level": "error"}, "storage": {"filesystem": {"rootdirectory": str(images)}}}
    write(STATE / f"{name}.yml", yaml.safe_dump({**settings, "http": http, **more}))
    # Debian 13's build, so it runs on Debian 13's libraries.
    libraries = (STATE / "unpacked").resolve().parent / "root/usr/lib/x86_64-linux-gnu"
    loader = (libraries / "ld-linux-x86-64.so.2", "--library-path", libraries)
    _start(name, *loader, STATE / "unpacked/docker-registry/usr/bin/docker-registry", "serve", STATE / f"{name}.yml")


def _set_up_ssh():
    for name in ("key", "host_key"):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", STATE / name)
    write(STATE / "known_hosts", "192.0.2.* " + (STATE / "host_key.pub").read_text())
    write(SSH_CONFIG, f"IdentityFile {STATE}/key\nUserKnownHostsFile {STATE}/known_hosts\nBatchMode yes\n")


def _start(name, *command):
    (STATE / "logs").mkdir(exist_ok=True)
    with (STATE / "logs" / name).open("w") as log:
        process = subprocess.Popen(
            [*INSIDE, *command], stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=CHECKOUT, start_new_session=True
        )
    write(STATE / "processes" / str(process.pid), _identity(process.pid))


def _identity(pid):
    """Tells a process from a later one with the same id."""
    started = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
    return Path("/proc/sys/kernel/random/boot_id").read_text() + started


def open_namespace():
    if not NAMESPACE_FILE.exists():
        run("ip", "netns", "add", NAMESPACE)
        run("ip", "-n", NAMESPACE, "link", "set", "lo", "up")


def down():
    clear()
    if NAMESPACE_FILE.exists():
        run("ip", "netns", "del", NAMESPACE)


def drop_connections():
    for socket in STATE.glob("ssh/*"):
        subprocess.run(["ssh", "-S", socket, "-O", "exit", "lab"], capture_output=True, check=False)


def clear():
    """Removes all but the namespace, in which molecule may be running."""
    for record in STATE.glob("processes/*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if _identity(record.name) == record.read_text():
                os.killpg(int(record.name), signal.SIGKILL)
    for container in STATE.glob("runc/*"):
        run(*RUNC, "delete", "--force", container.name)
    drop_connections()
    links = json.loads(run("ip", "-json", "-n", NAMESPACE, "link")) if NAMESPACE_FILE.exists() else []
    for name in {link["ifname"] for link in links} - {"lo"}:
        subprocess.run(["ip", "-n", NAMESPACE, "link", "del", name], capture_output=True, check=False)
    if STATE.exists():
        shutil.rmtree(STATE)


def environment(helm="main"):
    """The environment of a command inside the lab. `helm` is `main` for Helm 4, or `helm3`."""
    folders = [Path(sys.executable).parent, STATE / "programs" / helm / "bin", STATE / "programs/main/bin"]
    outer = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and not name.startswith("ANSIBLE_")
    }
    return {
        **outer,
        "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
        "KUBECONFIG": os.environ.get("LAB_KUBECONFIG", str(KUBECONFIG)),
        "KUBECACHEDIR": str(STATE / "kubectl"),
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(STATE / "ssh"),
    }
