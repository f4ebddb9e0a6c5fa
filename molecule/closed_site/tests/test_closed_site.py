"""The installed collection, an INI inventory in Kubespray's layout, a vault, a private registry and a bastion."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
from urllib.parse import unquote

import pytest
import yaml

from tests.lab import driver as lab
from tests.lab import installed, site
from tests.lab.build import build
from tests.lab.inventory import REGISTRIES, VARIABLES
from tests.lab.layout import CHECKOUT, GATEWAY, MIRROR, REGISTRY, SSH_CONFIG, STATE, run, write

PRIVATE, PASSWORD = f"{GATEWAY}:5443", 'hunter2 "$x'
# Of that password, by bcrypt.
USERS = "puller:$2b$04$abcdefghijklmnopqrstuu4RWgZcIRcr19hOP257DGp3Op6BG0Xza\n"
# Apart from the lab's own inventory, which molecule reads without the vault's password.
FOLDER = STATE / "closed-site"
HOSTS = """\
[all]\r
Master-A ansible_host=192.0.2.11 ip=192.0.2.11  # Its own name is cp-1.\r
GPU-Box ansible_host=192.0.2.12 ansible_user=ops\r
bastion ansible_host=192.0.2.13\r
[kube_control_plane]\r
Master-A\r
[etcd:children]\r
kube_control_plane\r
[kube_node]\r
GPU-Box\r
[k8s_cluster:children]\r
kube_control_plane\r
kube_node\r
[gpu_nodes:children]\r
kube_node\r
[rdma_nodes:children]\r
kube_node\r
[gpu_nodes:vars]\r
nvidia_driver_version=580\r
"""


@pytest.fixture(scope="module")
def tarball():
    return installed.tarball()


@pytest.fixture(scope="module")
def folder(tarball):
    start_private_registry()
    write_inventory()
    return installed.install(tarball, "from-tarball")


def start_private_registry():
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -addext subjectAltName=IP:{GATEWAY} -keyout tls.key"
    run("openssl", *request.split(), "-out", "tls.crt", cwd=STATE)
    write(STATE / "users", USERS)
    shutil.copytree(build().images, STATE / "images")
    http = {"addr": PRIVATE, "tls": {"certificate": str(STATE / "tls.crt"), "key": str(STATE / "tls.key")}}
    site.start_registry(
        "private", STATE / "images", http, auth={"htpasswd": {"realm": "lab", "path": str(STATE / "users")}}
    )
    helm, options = ["helm", "--registry-config", STATE / "logins"], {"env": site.environment()}
    lab.until(lambda: PRIVATE in lab.shell("ss --listening --tcp --numeric"))
    trust = f"--ca-file={STATE}/tls.crt"
    run(*helm, "registry", "login", trust, PRIVATE, "--username=puller", "--password-stdin", input=PASSWORD, **options)
    run(*helm, "push", trust, STATE / "mirror/charts/gpu-operator-v26.7.0.tgz", f"oci://{PRIVATE}/charts", **options)


def write_inventory():
    write(FOLDER / "hosts.ini", HOSTS)
    write(STATE / "vault-key", "open sesame")
    write(FOLDER / "group_vars/all/vault.yml", yaml.safe_dump({"vault_password": PASSWORD}))
    run(
        "ansible-vault",
        "encrypt",
        "--vault-password-file",
        STATE / "vault-key",
        FOLDER / "group_vars/all/vault.yml",
        env=site.environment(),
    )
    registry = {
        "name": PRIVATE,
        "ca": f"{{{{ lookup('file', '{STATE}/tls.crt') }}}}",
        "username": "puller",
        "password": "{{ vault_password }}",
    }
    variables = {
        **{name: value for name, value in VARIABLES.items() if "python_" not in name},
        "gpufleet_registries": [registry],
        "containerd_registry_mirrors": {name: [f"https://{PRIVATE}"] for name in REGISTRIES},
        "gpu_operator_repository": f"oci://{PRIVATE}/charts",
        "gpu_operator_version": "v26.7.0",
        "gpufleet_api_via": "bastion",
    }
    write(FOLDER / "group_vars/all/all.yml", yaml.safe_dump(variables))
    jump = {"ansible_ssh_common_args": f"-F {SSH_CONFIG} -J root@192.0.2.13", "kube_network_plugin": "calico"}
    write(FOLDER / "group_vars/k8s_cluster/k8s-cluster.yml", yaml.safe_dump(jump))


def play(folder, playbook, *arguments, **variables):
    arguments = ("--vault-password-file", STATE / "vault-key", *arguments)
    return lab.play(
        *arguments,
        playbook=f"gpufleet.cluster.{playbook}",
        base=FOLDER / "hosts.ini",
        folder=folder,
        variables=variables,
    )


def test_the_tarball_has_no_tests_and_tells_an_execution_environment_what_it_needs(tarball):
    with tarfile.open(tarball) as archive:
        names = set(archive.getnames())
        needs = yaml.safe_load(archive.extractfile("meta/execution-environment.yml"))["dependencies"]
    assert set(needs.values()) <= names
    assert not [name for name in names if re.match(r"tests|molecule|tools|\.", name) or "pycache" in name]


def test_a_missing_library_is_one_message_with_its_command(folder, monkeypatch):
    write(STATE / "hidden/sitecustomize.py", "import sys; sys.modules['tomlkit'] = None")
    monkeypatch.setenv("PYTHONPATH", str(STATE / "hidden"))
    result = play(folder, "site").failed_with(r"Run: \S+/python\S* -m pip install tomlkit")
    assert result.output.count("fatal:") == 1


def test_it_builds_the_cluster_through_the_bastion_and_shows_no_password(folder):
    for port in (22, 6443):
        lab.shell(f"for host in 11 12; do ip rule add to 192.0.2.$host ipproto tcp dport {port} prohibit; done")
    result = play(folder, "site", "-vvv", "--diff").succeeded()
    assert result.says(r"gpu-box yes v1.34.3 580.126.20 2/2 [^)]*\) passed master-a yes")
    assert not result.says("hunter2|cHVsbGVy|DEPRECATION")
    worker = lab.host("gpu-1")
    assert "hunter2" not in worker.shell("journalctl --no-pager")
    holders = "grep --recursive --files-with-matches -e hunter2 -e Authorization /etc/containerd"
    assert set(worker.shell(f"{holders} | xargs stat --format=%a").split()) == {"600"}
    kubectl = "kubectl --kubeconfig=/etc/kubernetes/admin.conf get --namespace=network-operator"
    policy = lab.host("cp-1").shell(f"{kubectl} secret/gpufleet-registries nicclusterpolicy/nic-cluster-policy -oyaml")
    assert re.search(r"imagePullSecrets:\s+- gpufleet-registries", policy)


def test_installed_from_git_it_finds_nothing_to_change(folder):
    assert play(installed.install(installed.git_url(), "from-git"), "site").succeeded().changes == 0


def test_the_list_covers_everything_that_the_mirrors_served(folder):
    play(folder, "artifacts").succeeded()
    listed = json.loads((FOLDER / ".gpufleet/hosts.artifacts/artifacts.json").read_text())
    places = [one["url"].removeprefix(MIRROR) for one in listed["locations"]]
    served = set(map(unquote, re.findall(r'"GET (\S+) HTTP/1.1" 200', (STATE / "logs/mirror").read_text())))
    assert len(served) > 20
    assert [path for path in served if not path.startswith((*places, "/charts/index.yaml"))] == []
    pulls = re.findall(r'/v2/(\S+)/manifests/([^\s:?]+)[? ]\S* ?HTTP/\S+" 200', (STATE / "logs/private").read_text())
    pulled = {f"{name}:{tag}" for name, tag in pulls if not name.startswith("charts/")}
    images = [image.partition("/")[2].removesuffix("*") for image in listed["images"]]
    assert len(pulled) > 12
    assert [image for image in pulled if not image.startswith(tuple(images))] == []


def test_skopeo_copies_every_listed_image():
    lists, copies = FOLDER / ".gpufleet/hosts.artifacts", STATE / "copies"
    for registry, entry in yaml.safe_load((lists / "skopeo.yml").read_text()).items():
        # The lab's one registry stands in for all the vendors'.
        write(STATE / "sync.yml", yaml.safe_dump({f"{GATEWAY}:5000": {**entry, "tls-verify": False}}))
        command = "skopeo --insecure-policy sync --all --scoped --src yaml --dest dir"
        run(*command.split(), STATE / "sync.yml", copies / registry, env=site.environment())
    for image in (lists / "images.txt").read_text().split():
        registry, _slash, name = image.partition("/")
        assert list(copies.glob(f"{registry}/*/{name}/manifest.json")), image


def test_the_check_names_just_what_the_mirrors_lack(folder):
    result = play(
        folder, "artifacts", gpufleet_check_mirror=True, ofed_version="3.9.0", gpufleet_proof_image="nvcr.io/a:1"
    )
    result.failed_with("The mirrors lack")
    assert set(re.findall(r"(?m)^- (\S+)", result.output)) == {f"{MIRROR}/doca/3.9.0/debian13/x86_64", "nvcr.io/a:1"}


def check_vendors(*arguments, **variables):
    """The weekly check, with the lab's mirror in the vendors' place."""
    mirrors = {name: value for name, value in VARIABLES.items() if not name.startswith("ansible_")}
    mirrors["containerd_registry_mirrors"] = {"_default": [REGISTRY]}
    write(STATE / "mirrors.yml", yaml.safe_dump({**mirrors, **variables}))
    command = [sys.executable, "-m", "tools.check_vendors", "--variables", STATE / "mirrors.yml", *arguments]
    result = subprocess.run(command, cwd=CHECKOUT, env=site.environment(), capture_output=True, text=True, check=False)
    return result.returncode, dict(re.findall(r"(?m)^- (\S+) (.*)", result.stdout + result.stderr))


def test_the_weekly_check_passes_on_a_whole_mirror():
    assert check_vendors("--system=debian-13-x86_64", "--setup=host_drivers") == (0, {})


def test_the_weekly_check_finds_a_page_for_a_key_the_wrong_key_and_a_missing_architecture():
    status, found = check_vendors(
        "--system=debian-13-x86_64",
        "--system=debian-13-aarch64",
        "--setup=host_drivers",
        containerd_key_url=f"{MIRROR}/charts/index.yaml",
        kubeadm_key_url=f"{MIRROR}/libnvidia-container/gpgkey",
    )
    assert status == 1
    assert "is not an OpenPGP key" in found[f"{MIRROR}/docker/debian"]
    assert "is not signed by" in found[f"{MIRROR}/kubernetes/v1.34/deb"]
    assert "404" in found[f"{MIRROR}/cuda/debian13/sbsa"]


def test_docker_pulls_with_the_ca_and_the_login(folder):
    write(
        STATE / "docker.yml",
        yaml.safe_dump([{"hosts": "bastion", "gather_facts": False, "roles": ["gpufleet.cluster.docker"]}]),
    )
    arguments = ("--vault-password-file", STATE / "vault-key", "--diff", "-e", "docker_version=26")
    result = lab.play(*arguments, playbook=STATE / "docker.yml", base=FOLDER / "hosts.ini", folder=folder).succeeded()
    assert not result.says("cHVsbGVy")
    assert "Downloaded" in lab.host("bastion").shell(f"HOME=/root docker pull {PRIVATE}/pause:3.10")


def holders(host, *secrets):
    """The files and the journal, of those that have one of these."""
    patterns = " ".join(f"-e {secret}" for secret in secrets)
    search = f"grep --recursive --files-with-matches {patterns} /etc /root /var/lib/gpufleet /var/log /run/gpufleet"
    journal = f"journalctl --no-pager | grep --label=journal --files-with-matches {patterns}"
    return host.shell(f"{search} 2>/dev/null || true; {journal} || true").split()


def test_odd_passwords_reach_docker_and_nothing_else_and_go_with_their_lines(folder):
    def apply(**variables):
        arguments = ("--vault-password-file", STATE / "vault-key", "-vvv", "--diff")
        place = {"playbook": STATE / "docker.yml", "base": FOLDER / "hosts.ini", "folder": folder}
        return lab.play(*arguments, variables={"docker_version": "26", **variables}, **place).succeeded()

    host, proxy = lab.host("bastion"), f"http://user:pr0xy$ecret%2F@{GATEWAY}:8080"
    login = {"name": "registry.example.com", "username": "abc", "password": 'r3gistry\\"é\n'}
    assert not apply(gpufleet_proxy=proxy, gpufleet_registries=[login]).says("pr0xy|r3gistry|YWJjOnIzZ2lzdHJ5")
    assert "pr0xy" not in host.shell("systemctl show docker")
    assert f"HTTPS_PROXY={proxy}\0" in host.shell("cat /proc/$(pidof dockerd)/environ")
    found = holders(host, "pr0xy", "r3gistry", "YWJjOnIzZ2lzdHJ5", "cHVsbGVy")
    assert found == ["/etc/systemd/system/docker.service.d/gpufleet.env", "/root/.docker/config.json"]
    apply(gpufleet_registries=[])
    assert holders(host, "pr0xy", "YWJjOnIzZ2lzdHJ5", "cHVsbGVy") == []


def test_reset_takes_our_logins_off_the_hosts_and_names_the_snapshots(folder):
    assert holders(lab.host("gpu-1"), "hunter2", "cHVsbGVy")
    lab.host("cp-1").shell("mkdir -p /var/lib/gpufleet/snapshots; touch /var/lib/gpufleet/snapshots/etcd-1.db")
    assert play(folder, "reset", gpufleet_confirm="gpufleet").succeeded().says("keeps its etcd snapshots")
    for host in ("cp-1", "gpu-1"):
        assert holders(lab.host(host), "hunter2", "cHVsbGVy") == []
