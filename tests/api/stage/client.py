"""The tests' own way to the API, which shares nothing with the collection's."""

import json
import ssl
import time

import urllib3


class Client:
    def __init__(self, address, authority, token):
        context = ssl.create_default_context(cadata=authority)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.pool = urllib3.HTTPSConnectionPool(address, 6443, ssl_context=context, maxsize=4, retries=False)
        self.token = token

    def call(self, method, path, body=None):
        """None for what is not there, or has changed meanwhile."""
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content}
        answer = self.pool.request(method, path, body=body and json.dumps(body), headers=headers)
        if answer.status in (404, 409):
            return None
        assert answer.status < 400, answer.data
        return answer.json() if answer.data.startswith(b"{") else answer.data

    def is_ready(self):
        try:
            return self.call("GET", "/readyz") == b"ok"
        except AssertionError, urllib3.exceptions.HTTPError:
            return False

    def get(self, path):
        return self.call("GET", path)

    def items(self, path):
        return (self.get(path) or {"items": []})["items"]

    def create(self, folder, name, metadata=None, **parts):
        return self.call("POST", folder, {"metadata": {"name": name, **(metadata or {})}, **parts})

    def patch(self, path, **parts):
        return self.call("PATCH", path, parts)

    def delete(self, path):
        return self.call("DELETE", f"{path}?gracePeriodSeconds=0")

    def node(self, name):
        return self.get(f"/api/v1/nodes/{name}")

    def cordon(self, name):
        self.patch(f"/api/v1/nodes/{name}", spec={"unschedulable": True})

    def cordoned(self):
        return [node["metadata"]["name"] for node in self.items("/api/v1/nodes") if node["spec"].get("unschedulable")]


def pod_path(pod):
    return "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result
