"""The programs that the lab needs on this machine: Debian's packages, and conda-forge's Kubernetes, Helm and skopeo."""

import os
import shutil
import sys

from ..layout import KUBERNETES, PREVIOUS_KUBERNETES, run
from .cache import cached

SYSTEM_PACKAGES = {
    "apt-ftparchive": "apt-utils",
    "createrepo_c": "createrepo-c",
    "gpg": "gnupg",
    "ip": "iproute2",
    "mmdebstrap": "mmdebstrap",
    "pgrep": "procps",
    "rpmbuild": "rpm",
    "runc": "runc",
    "ssh": "openssh-client",
}
ENVIRONMENTS = {
    "main": [
        f"kubernetes-server={KUBERNETES}",
        f"kubernetes-client={KUBERNETES}",
        "kubernetes-helm=4.2.0",
        "coredns=1.8.4",
        "skopeo=1.22.0",
    ],
    "previous": [f"kubernetes-{part}={PREVIOUS_KUBERNETES}" for part in ("server", "client")],
    "old": ["kubernetes-server=1.17.5", "etcd=3.4.3"],
    "helm3": ["kubernetes-helm=3.19.0"],
}


def install_system_packages(packages=SYSTEM_PACKAGES):
    if os.geteuid() != 0:
        sys.exit("The lab makes namespaces and mounts, so it needs root.")
    if not shutil.which("micromamba"):
        sys.exit("The lab takes Kubernetes and Helm from conda-forge. Install micromamba first.")
    missing = [package for program, package in packages.items() if not shutil.which(program)]
    if missing:
        print(f"lab: installing {', '.join(missing)}", file=sys.stderr)
        # An unrelated source that is down must not stop us; the install fails if ours is.
        script = 'apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"'
        run("sh", "-c", script, "sh", *missing)


def fetch():
    def make(folder):
        for name, specs in ENVIRONMENTS.items():
            run("micromamba", "create", "-qy", "-p", folder / name, "--override-channels", "-c", "conda-forge", *specs)

    return cached("programs", [repr(ENVIRONMENTS)], make)
