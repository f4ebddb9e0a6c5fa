"""A host is told by what it says of itself."""

import pytest

from plugins.module_utils import occupancy, survey
from plugins.module_utils.survey import Survey
from plugins.plugin_utils.planning.machines import Machines
from tests.lab.layout import run
from tests.unit.support import FakeHost


def node(name, address, boot):
    status = {"addresses": [{"type": "InternalIP", "address": address}], "nodeInfo": {"bootID": boot}}
    return {"metadata": {"name": name}, "status": status}


MACHINES = Machines([node("a", "192.0.2.1", "boot-a"), node("b", "192.0.2.2", "boot-b"), node("c", "192.0.2.3", "")])


@pytest.mark.parametrize(
    ("name", "boot", "address", "said"),
    [
        ("a", "rebooted", "192.0.2.1", None),
        ("a", "boot-a", "192.0.2.9", None),
        ("b", "rebooted", "192.0.2.1", "machine of the Node b"),
        ("a", "rebooted", "192.0.2.9", "the Node a is a machine at 192.0.2.1"),
        # RKE's kubelets have no name of their own.
        (None, "boot-b", "192.0.2.1", "machine of the Node b"),
        (None, "rebooted", "192.0.2.2", "machine of the Node b"),
        (None, "", "192.0.2.1", None),
    ],
)
def test_the_kubelets_name_goes_before_the_boot_and_that_before_the_address(name, boot, address, said):
    found = MACHINES.mistake(
        "a", Survey(membership="any", kubelet_name=name, boot_id=boot, addresses={address: "eth0"})
    )
    assert said in found if said else found is None


@pytest.mark.parametrize("name", ["a", "gpu-07.rack.example.com", "n" * 52])
def test_the_kubelets_name_is_read_from_its_certificate(tmp_path, name):
    request = f"req -x509 -newkey ed25519 -nodes -subj /O=system:nodes/CN=system:node:{name} -keyout -"
    host = FakeHost(tmp_path, {occupancy.KUBELET_CERTIFICATES[0]: run("openssl", *request.split())})
    assert (occupancy.kubelet_name(host), occupancy.kubelet_name(FakeHost(tmp_path / "blank"))) == (name, None)


def test_xids_are_kept_by_gpu_however_long_the_log_is():
    log = "NVRM: Xid (PCI:0000:19:00): 48, pid=1\n" + "NVRM: Xid (PCI:0000:3b:00.0): 13, Graphics Exception\n" * 5000
    assert survey.logged_xids(log) == {"0000:19:00": [48], "0000:3b:00": [13]}
