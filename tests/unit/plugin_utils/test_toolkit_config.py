"""The toolkit's config decides whether a pod that asked for no GPU can take them all."""

import tomllib

import pytest

from plugins.plugin_utils.editing import toolkit

BY_VARIABLE = "accept-nvidia-visible-devices-envvar-when-unprivileged"
BY_MOUNT = "accept-nvidia-visible-devices-as-volume-mounts"
OPEN = {"isolate": False, "accept_mounts": False, "driver_root": None}
ISOLATED = {**OPEN, "isolate": True}


@pytest.mark.parametrize(
    ("before", "driver", "options", "after"),
    [
        ("", "580.1", OPEN, {}),
        ("", "580.1", ISOLATED, {BY_VARIABLE: False}),
        (f"{BY_MOUNT} = true\n", "580.1", ISOLATED, {BY_VARIABLE: False, BY_MOUNT: False}),
        (f"{BY_VARIABLE} = false\n", "580.1", OPEN, {BY_VARIABLE: True}),
        ("", "580.1", {**ISOLATED, "accept_mounts": True}, {BY_VARIABLE: False, BY_MOUNT: True}),
        ("", "440.1", OPEN, {BY_MOUNT: True, "nvidia-container-runtime": {"mode": "legacy"}}),
        ("", None, {**OPEN, "driver_root": "/run/driver"}, {"nvidia-container-cli": {"root": "/run/driver"}}),
    ],
)
def test_it_is_edited_once(before, driver, options, after):
    texts = {"f": before, **toolkit.edit("f", {"f": before}, driver, options)}
    assert tomllib.loads(texts["f"]) == after
    assert toolkit.edit("f", texts, driver, options) == {}
