"""A CA without the key usage extension, as older clusters and many sites have one."""

import http.server
import ssl
import subprocess
import threading

import pytest
import yaml

from plugins.module_utils.errors import Refusal
from plugins.module_utils.host import Host
from plugins.plugin_utils.cluster.api import Api

NEW_CERTIFICATE = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
MAKE_CERTIFICATES = f"""
for name in ca other; do {NEW_CERTIFICATE} -subj /CN=$name -keyout $name.key -out $name.pem; done
{NEW_CERTIFICATE} -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
  -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
"""


class Answer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "8")
        self.end_headers()
        self.wfile.write(b'{"a": 1}')


@pytest.fixture
def url(tmp_path):
    subprocess.run(["sh", "-ec", MAKE_CERTIFICATES], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    with http.server.HTTPServer(("127.0.0.1", 0), Answer) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def version(folder, url, authority, **cluster):
    config = {
        "clusters": [{"name": "c", "cluster": {"server": url, "certificate-authority": authority, **cluster}}],
        "users": [{"name": "u", "user": {"token": "t"}}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    (folder / "kubeconfig").write_text(yaml.safe_dump(config))
    return Api(str(folder / "kubeconfig"), patience=0).get("/version")


def test_its_cluster_is_reached(tmp_path, url):
    assert version(tmp_path, url, "ca.pem") == {"a": 1}


def test_another_ca_another_name_and_a_file_that_is_no_ca_are_refused(tmp_path, url):
    with pytest.raises(Refusal, match="CERTIFICATE_VERIFY_FAILED"):
        version(tmp_path, url, "other.pem")
    with pytest.raises(Refusal, match="mismatch"):
        version(tmp_path, url, "ca.pem", **{"tls-server-name": "other.invalid"})
    with pytest.raises(Refusal, match="Cannot use the CA certificate"):
        version(tmp_path, url, "ca.key")


def test_its_mirror_is_read_only_once_the_system_trusts_it(tmp_path, url, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        Host().download(url)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert Host().download(url) == b'{"a": 1}'
