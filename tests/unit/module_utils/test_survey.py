import json
import re
import shutil
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import health, nvidia_smi
from plugins.module_utils.survey import Survey
from tests.lab import profiles
from tests.unit.support import FakeHost, real_h100, run_module, surveyed, with_hardware

RAILS = [f"mlx5_{number}" for number in (0, 1, 4, 5, 6, 7, 8, 9)]


def roles(found):
    return {hca.name or hca.pci_address: hca.role for hca in found.hcas}


def test_each_gpu_has_its_rail_and_the_bond_is_management(tmp_path):
    found = surveyed(with_hardware(tmp_path))
    assert [gpu.nearest_hca for gpu in found.gpus] == RAILS
    assert roles(found) == {**dict.fromkeys(RAILS, "compute"), "mlx5_bond_0": "management"}
    assert (found.hcas[0].link_layer, found.hcas[0].rate_gbps, found.hcas[0].netdevs) == (
        "infiniband",
        400,
        ["ibp26s0"],
    )
    assert Survey.from_facts(json.loads(json.dumps(asdict(found)))) == found


def test_the_rails_are_found_before_any_driver_exists(tmp_path):
    found = surveyed(with_hardware(tmp_path, modules={}))
    assert len(found.gpus) == len(found.compute_hcas) == 8
    assert {(hca.name, hca.link_layer) for hca in found.compute_hcas} == {(None, "infiniband")}


def test_a_storage_hca_away_from_the_gpus_is_no_rail_unless_the_inventory_says_so(tmp_path):
    profile = profiles.load("h100-ib")
    profile["devices"].append({**profile["devices"][1], "path": "e0:01.0 e1:00.0", "rdma": "mlx5_10", "netdev": "ibs9"})
    host = with_hardware(tmp_path, profile)
    assert roles(surveyed(host))["mlx5_10"] == "storage"
    assert roles(surveyed(host, ibs9="compute"))["mlx5_10"] == "compute"


def test_virtual_functions_and_nvswitch_bridges_are_no_rails(tmp_path):
    host = with_hardware(tmp_path)
    host.path("/sys/bus/pci/devices/0000:1a:00.0/physfn").symlink_to("../0000:1a:00.7")
    host.path("/sys/bus/pci/devices/0000:3c:00.0/vpd").write_bytes(b"\x82\xffSMDL=SW_MNG\x00")
    found = roles(surveyed(host))
    assert (found["mlx5_0"], found["mlx5_1"], found["mlx5_4"]) == ("virtual_function", "nvswitch", "compute")


def test_a_flat_virtual_machine_has_rails_but_no_nearest_one(tmp_path):
    profile = profiles.load("h100-ib")
    for device in profile["devices"]:
        device["path"] = device["path"].split()[-1]
    found = surveyed(with_hardware(tmp_path, profile))
    assert len(found.compute_hcas) == 8
    assert {gpu.nearest_hca for gpu in found.gpus} == {None}


def test_management_is_followed_through_a_vlan_on_the_bond_and_storage_mounts_are_seen(tmp_path):
    host = with_hardware(tmp_path, files={"proc/mounts": "nas:/a /scratch nfs rw,proto=rdma 0 0\n/dev/a / ext4 rw 0 0"})
    host.write("/proc/net/route", host.peek("/proc/net/route").replace("bond0", "vlan7"))
    host.write("/sys/class/net/vlan7/lower_ibp26s0", "")
    found = surveyed(host)
    assert (roles(found)["mlx5_0"], found.rdma_storage) == ("management", ["/scratch"])


def test_renamed_down_and_unreadable_hcas_are_still_rails(tmp_path):
    profile = profiles.load("h100-ib")
    profile["devices"][1].update(rdma="mpi_0", state="1: DOWN", phys_state="3: Disabled")
    host = with_hardware(tmp_path, profile)
    for name in ("rate", "link_layer"):
        host.remove(f"/sys/class/infiniband/mpi_0/ports/1/{name}")
        host.path(f"/sys/class/infiniband/mpi_0/ports/1/{name}").mkdir()
    found = surveyed(host)
    assert (found.gpus[0].nearest_hca, found.hcas[0].rate_gbps, found.hcas[0].link_layer) == (
        "mpi_0",
        None,
        "infiniband",
    )
    assert health.rdma_faults(found)[0].startswith("mpi_0 port 1 (0000:1a:00.0) is down (Disabled)")


def test_a_host_without_nvidia_hardware_has_none(tmp_path):
    found = surveyed(with_hardware(tmp_path, "plain"))
    assert (found.gpus, found.hcas) == ([], [])


@pytest.mark.parametrize(
    ("capture", "expected"),
    [
        (
            "procfs-hfi1-mlx4-mlx5",
            {"hfi1_0": ("infiniband", 100), "mlx4_0": ("infiniband", 40), "mlx5_0": ("infiniband", 25)},
        ),
        ("node-exporter", {"i40iw0": ("infiniband", 10), "mlx4_0": ("infiniband", 40)}),
    ],
)
def test_real_captures_of_other_vendors_and_two_port_cards_are_read(samples, tmp_path, capture, expected):
    shutil.copytree(samples / "infiniband-sysfs" / capture, tmp_path / "sys/class/infiniband")
    found = surveyed(FakeHost(tmp_path))
    assert {hca.name: (hca.link_layer, hca.rate_gbps) for hca in found.hcas} == expected
    assert [len(hca.ports) for hca in found.hcas if hca.name == "mlx4_0"] == [2]


def test_the_real_virtual_machines_functions_are_its_rails(samples, tmp_path):
    listing = (samples / "topology/lspci-nn-a100-8gpu-vm.txt").read_text()
    files = {
        f"sys/bus/pci/devices/{address}/{name}": f"0x{value}"
        for address, kind, vendor, device in re.findall(r"(?m)^(\S+) .*?\[(\w{4})\]: .*\[(\w{4}):(\w{4})\]", listing)
        for name, value in {"class": f"{kind}00", "vendor": vendor, "device": device}.items()
    }
    found = surveyed(FakeHost(tmp_path, files))
    assert (len(found.gpus), len(found.nvswitches), [hca.device_id for hca in found.compute_hcas]) == (
        8,
        6,
        ["101c"] * 8,
    )


def test_every_real_nvidia_smi_report_has_its_gpus(samples):
    for path in (samples / "nvidia-smi-xml").iterdir():
        assert len(nvidia_smi.parse(path.read_text()).gpus) == len(re.findall("<gpu[ >]", path.read_text())), path.name


def test_a_driver_that_misses_a_gpu_or_its_fabric_is_a_fault(tmp_path):
    found = surveyed(with_hardware(tmp_path))
    gpus = [nvidia_smi.DriverGpu(gpu.pci_address, "H100", "In Progress") for gpu in found.gpus[1:]]
    found.driver, found.fabric_manager_active = nvidia_smi.DriverReport("595", gpus), True
    missing, fabric = health.gpu_faults(found)
    assert "does not see GPU 0000:19:00.0" in missing
    assert "fabric is not up (In Progress)" in fabric


def test_the_module_reads_a_captured_root(tmp_path):
    with_hardware(tmp_path)
    result = run_module("node_facts", f"root={tmp_path}")
    assert result.stdout.count("nearest_hca: mlx5_") == 8, result.stdout + result.stderr
    assert "has no sys folder" in run_module("node_facts", f"root={tmp_path}/etc").stdout


def test_the_real_h100_capture_has_eight_rails(samples, tmp_path):
    shutil.copytree(samples / "infiniband-sysfs/h100-8hca-plus-bond", tmp_path / "sys/class/infiniband")
    assert roles(surveyed(FakeHost(tmp_path))) == {**dict.fromkeys(RAILS, "compute"), "mlx5_bond_0": "management"}


def test_the_real_roce_server_has_its_connectx_7s_as_rails(samples, tmp_path):
    found = surveyed(real_h100(samples, tmp_path)[0])
    assert [hca.device_id for hca in found.compute_hcas] == ["1021"] * 8
    assert len({gpu.nearest_hca for gpu in found.gpus} - {None}) == 8


@pytest.mark.parametrize(
    ("name", "version", "count"),
    [("v100s-8gpu-460-v11", "460", 8), ("p400-418-no-doctype", "418", 1), ("rtx3060-570-v12", "570", 1)],
)
def test_real_nvidia_smi_output_is_read(samples, name, version, count):
    report = nvidia_smi.parse((samples / f"nvidia-smi-xml/{name}.xml").read_text())
    assert (report.version[:3], len(report.gpus)) == (version, count)
    assert all(
        re.fullmatch(r"0000:[0-9a-f]{2}:[0-9a-f]{2}\.0", gpu.pci_address) and not gpu.fabric for gpu in report.gpus
    )


@given(st.text())
def test_output_that_is_no_report_yields_no_gpu(text):
    assert nvidia_smi.parse(text).gpus == []
