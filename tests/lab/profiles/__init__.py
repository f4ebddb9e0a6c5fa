"""Hardware, as data."""

from pathlib import Path

import yaml


def load(name):
    folder = Path(__file__).parent
    models = yaml.safe_load((folder / "models.yml").read_text())
    profile = yaml.safe_load((folder / f"{name}.yml").read_text())
    profile["devices"] = [{**models[device["model"]], **device} for device in profile["devices"]]
    return profile
