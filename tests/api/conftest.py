import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from .stage import control_plane, playbooks
from .stage.kubelets import Kubelets
from .stage.site import Site


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_arguments):
        pass


@pytest.fixture(scope="session")
def new_site(tmp_path_factory):
    """Makes a site with no host, on a cluster as empty as when it started."""
    programs, charts = control_plane.fetch()
    os.environ["PATH"] = f"{programs}:{os.environ['PATH']}"
    repository = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=charts))
    threading.Thread(target=repository.serve_forever, daemon=True).start()
    servers = control_plane.ControlPlane(programs, tmp_path_factory.mktemp("control-plane"))
    kubelets = Kubelets(servers)

    def make(saved=None):
        kubelets.clear()
        made = Site(servers, kubelets, tmp_path_factory.mktemp("site"), f"http://127.0.0.1:{repository.server_port}")
        made.load(saved or (({}, {}, {}), empty))
        return made

    try:
        servers.start()
        empty = servers.contents()
        yield make
    finally:
        kubelets.stopped.set()
        kubelets.clear()
        servers.stop()


@pytest.fixture(scope="session")
def built_once(new_site):
    site = new_site()
    site.add("cp-1", "plain", ["kube_control_plane"])
    site.add("gpu-1", "v100-ib")
    site.add("gpu-2", "v100-ib")
    site.add("t4-1", "t4")
    playbooks.site(site).succeeded()
    return site.saved(), site.kubeconfig.read_text()


@pytest.fixture
def bare(new_site):
    site = new_site()
    yield site
    assert not site.kubelets.failure


@pytest.fixture
def site(new_site, built_once):
    """A cluster that `site` built: cp-1; gpu-1 and gpu-2, each with two GPUs and an HCA; and t4-1, with one GPU."""
    saved, kubeconfig = built_once
    site = new_site(saved)
    site.kubeconfig.parent.mkdir()
    site.kubeconfig.write_text(kubeconfig)
    yield site
    assert not site.kubelets.failure
