import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import versions
from plugins.module_utils.errors import Refusal


@pytest.mark.parametrize(
    ("value", "meant"), [("1.30", "1.30"), (1.34, "1.34"), (580, "580"), ("v26.7.0", "26.7.0"), ("", None)]
)
def test_what_was_meant_is_read(value, meant):
    assert versions.text(value, "x_version") == meant


@pytest.mark.parametrize("value", [1.30, 24.10, "latest", "1.2; reboot", True, ["1"]])
def test_what_is_ambiguous_or_no_version_is_refused(value):
    with pytest.raises(Refusal, match="x_version"):
        versions.text(value, "x_version")


@pytest.mark.parametrize(
    ("wanted", "installed", "peers", "chosen"),
    [
        (None, "570.1.2-1", ["580.3.4"], "570.1.2"),
        (None, None, ["580.3.4"], "580.3.4"),
        (None, None, [], "595"),
        ("580", "570.1.2", ["595.1.1", "580.3.4"], "580.3.4"),
        ("580", "580.1.1", ["580.3.4"], "580.1.1"),
        ("58", "580.1.1", [], "58"),
    ],
)
def test_versions_never_float(wanted, installed, peers, chosen):
    assert versions.choose(wanted, installed, peers, "595") == chosen


@given(st.lists(st.integers(0, 700), min_size=3, max_size=3), st.integers(1, 3), st.sampled_from(["", "5:"]))
def test_a_version_is_in_its_own_series_and_in_no_neighbour(parts, length, epoch):
    version = f"{epoch}{'.'.join(map(str, parts))}~ds1-2"
    own, following = (".".join(map(str, [*parts[: length - 1], parts[length - 1] + step])) for step in (0, 1))
    assert versions.matches(version, own) and versions.within(version, f"{own}..{own}")
    assert not versions.matches(version, following) and not versions.within(version, f"{following}..")
