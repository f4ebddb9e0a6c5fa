"""The roles, their specs, their defaults and the reference agree."""

import subprocess
import sys

import pytest
import yaml

from plugins.plugin_utils.planning.settings import ROLE_SPECS
from tests.lab.layout import CHECKOUT


@pytest.mark.parametrize("role", ROLE_SPECS)
def test_the_defaults_are_those_of_the_argument_spec(role):
    defaults = yaml.safe_load((CHECKOUT / "roles" / role / "defaults/main.yml").read_text())
    assert defaults == {name: option.get("default") for name, option in ROLE_SPECS[role].items()}


@pytest.mark.parametrize("role", ROLE_SPECS)
def test_each_variable_reaches_a_module_under_the_name_that_preflight_uses(role):
    tasks = "".join(path.read_text() for path in (CHECKOUT / "roles" / role / "tasks").iterdir())
    other_names = {"config_path": "path", "registration_taints": "taints", "load_balancer_address": "shared_address"}
    for name in ROLE_SPECS[role]:
        option = name.removeprefix(f"{role}_")
        assert f' {other_names.get(option, option)}: "{{{{ {name} }}}}"' in tasks


def test_the_reference_is_current():
    made = subprocess.run(
        [sys.executable, "-m", "tools.reference"], cwd=CHECKOUT, capture_output=True, text=True, check=True
    )
    assert made.stdout == (CHECKOUT / "docs/reference.md").read_text(), "run `make reference`"
