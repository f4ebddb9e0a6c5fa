import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import apt_sources, catalog, dkms
from plugins.module_utils.systems import System
from tests.unit.support import FakeHost

URL = "https://vendor.invalid/deb/amd64"


def system(name, version, architecture="x86_64"):
    return System({"id": name, "version": version, "codename": "code", "architecture": architecture})


@pytest.mark.parametrize("architecture", catalog.ARCHITECTURES)
@pytest.mark.parametrize(("name", "version"), catalog.SYSTEMS)
def test_every_system_has_every_repository_and_package(name, version, architecture):
    row = system(name, version, architecture)
    for role in set(catalog.REPOSITORIES) - ({"gpufleet_epel"} if row.format == "deb" else set()):
        repository = row.repository(role, "https://base/", version="1.2.3")
        assert repository.url.startswith("https://base/") and "//" not in repository.url[8:]
    lacking = {key for key in catalog.PACKAGES if not row.packages(key, branch="580", kernel="k")}
    assert all("distro" in key or key == "holding" or (key, name) == ("nvidia/open", "centos") for key in lacking)


@pytest.mark.parametrize(
    ("row", "role", "url", "key"),
    [
        (("ubuntu", "22.04", "aarch64"), "nvidia_driver", "/ubuntu2204/sbsa", "cuda-archive-keyring.gpg"),
        (("almalinux", "10.1"), "nvidia_driver", "/rhel10/x86_64", "CDF6BA43.pub"),
        (("rhel", "8.10", "aarch64"), "ofed", "/3.5.0/rhel8/arm64-sbsa", "nvidia-doca-rpm-gpg-public-key.asc"),
        (("debian", "12", "aarch64"), "nvidia_container_toolkit", "/stable/deb/arm64", "gpgkey"),
    ],
)
def test_the_vendors_names_for_a_system_are_used(row, role, url, key):
    repository = system(*row).repository(role, "", version="3.5.0")
    assert (repository.url, repository.key_url.rpartition("/")[2]) == (url, key)


LINES = {
    f"deb {URL} /": True,
    f"  deb [signed-by=/k.gpg arch=amd64] {URL}/ ./": True,
    "deb http://vendor.invalid/deb/$(ARCH) /": True,
    f"# deb {URL} /": False,
    f"deb {URL}-extra /": False,
    "deb https://other.invalid stable main": False,
}


@given(st.lists(st.sampled_from(sorted(LINES))))
def test_only_the_repositorys_own_lines_are_retired(lines):
    edited = apt_sources.without(URL, "a.list", "\n".join(lines))
    assert edited == "\n".join("# gpufleet.cluster: " * LINES[line] + line for line in lines)


def test_a_stanza_is_retired_whole_unless_it_serves_another_address_too():
    other = "Types: deb\nURIs: https://other.invalid\n"
    text = f"Types: deb\nURIs: {URL}/\nSuites: ./\n\n{other}\nTypes: deb\nURIs: {URL} https://other.invalid\n"
    edited = apt_sources.without(URL, "a.sources", text)
    assert [line for line in edited.splitlines() if line[:1] not in ("", "#")] == other.splitlines() * 2
    assert apt_sources.without(URL, "a.sources", edited) == edited


def test_the_next_kernel_is_the_boot_loaders_or_else_the_newest(tmp_path):
    images = dict.fromkeys(["boot/vmlinuz-6.8.0", "boot/vmlinuz-6.11.0", "boot/vmlinuz-0-rescue-99"], "")
    assert dkms.kernels(FakeHost(tmp_path, images)) == ["6.8.0", "6.11.0"]
    assert dkms.kernels(FakeHost(tmp_path, images, {"grubby": "/boot/vmlinuz-6.8.0"})) == ["6.8.0"]
