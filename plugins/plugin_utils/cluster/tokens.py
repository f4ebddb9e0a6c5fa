"""Join tokens. Each is made for one node just before its join, and never passes through a variable."""

from __future__ import annotations

import base64
import hashlib
import secrets
import string
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from ...module_utils.errors import Refusal
from ...module_utils.host import wait_until
from ...module_utils.kubeadm import TOKEN_DESCRIPTION
from ..data import load_yaml
from .api import Api

try:
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
except ImportError:  # ansible-core brings it, but its import check runs without.
    pass

SECRETS = "/api/v1/namespaces/kube-system/secrets"
CLUSTER_INFO = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
TOKEN_TYPE = "bootstrap.kubernetes.io/token"
ALPHABET = string.ascii_lowercase + string.digits
LIFETIME = timedelta(minutes=15)
SIGNING_SECONDS = 120


def discovery(api: Api) -> dict[str, str]:
    cluster = load_yaml(api.get(CLUSTER_INFO)["data"]["kubeconfig"])["clusters"][0]["cluster"]
    authority = base64.b64decode(cluster["certificate-authority-data"])
    key = x509.load_pem_x509_certificate(authority).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).hexdigest()
    return {
        "endpoint": cluster["server"].removeprefix("https://"),
        "authority": authority.decode().strip(),
        "authority_hash": f"sha256:{digest}",
    }


@contextmanager
def join_token(api: Api) -> Iterator[str]:
    name, secret = secrets.token_hex(3), "".join(secrets.SystemRandom().choices(ALPHABET, k=16))
    fields = {
        "token-id": name,
        "token-secret": secret,
        "description": TOKEN_DESCRIPTION,
        "expiration": (datetime.now(UTC) + LIFETIME).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "usage-bootstrap-authentication": "true",
        "usage-bootstrap-signing": "true",
        "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    }
    api.create(SECRETS, {"metadata": {"name": f"bootstrap-token-{name}"}, "type": TOKEN_TYPE, "stringData": fields})
    try:
        # kubeadm would wait for the signature too, but five seconds at a time.
        if not wait_until(lambda: f"jws-kubeconfig-{name}" in api.get(CLUSTER_INFO)["data"], SIGNING_SECONDS, 0.1):
            raise Refusal("The cluster did not sign the join token. Check kube-controller-manager, and both clocks.")
        yield f"{name}.{secret}"
    finally:
        api.delete(f"{SECRETS}/bootstrap-token-{name}")


def delete_leftovers(api: Api) -> None:
    for token in api.items(SECRETS, fieldSelector=f"type={TOKEN_TYPE}"):
        if base64.b64decode(token["data"].get("description", "")).decode() == TOKEN_DESCRIPTION:
            api.delete(f"{SECRETS}/{token['metadata']['name']}")
