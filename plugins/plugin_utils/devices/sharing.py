"""How a node's GPUs are divided. Each Node records its own, and the cluster's ConfigMaps are made from all records."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from ..cluster import records
from ..cluster.api import Object
from ..data import dig, fingerprint
from . import mig

CONFIG_LABEL, MIG_LABEL, MPS_LABEL = (
    f"nvidia.com/{name}" for name in ("device-plugin.config", "mig.config", "mps.capable")
)
MIG_STATE_LABEL = f"{MIG_LABEL}.state"
PLUGIN_MAP, MIG_MAP, DEFAULT_CONFIG = "gpufleet-device-plugin", "gpufleet-mig", "default"
CUSTOM = "gpufleet-"


@dataclass(frozen=True)
class Sharing:
    """Empty for whole GPUs. Names follow from content, so a change on one node is a change of its label alone."""

    config: dict[str, Any] = field(default_factory=dict)
    layout: list[mig.Instances] = field(default_factory=list)
    # One of the MIG manager's own, if the layout is that.
    layout_name: str | None = None

    @classmethod
    def on(cls, node: Object) -> Sharing | None:
        stored = records.read(node, records.SHARING)
        return cls(**stored) if stored else None

    @property
    def uses_mps(self) -> bool:
        return bool(dig(self.config, "sharing.mps"))

    @property
    def config_key(self) -> str | None:
        return CUSTOM + fingerprint(self.config) if self.config else None

    @property
    def layout_key(self) -> str:
        return (self.layout_name or CUSTOM + fingerprint(self.layout)) if self.layout else mig.DISABLED

    def patch(self, before: Sharing, *, by_operator: bool) -> Object:
        labels: dict[str, str | None] = {CONFIG_LABEL: self.config_key}
        if by_operator and self.layout_key != before.layout_key:
            labels.update({MIG_LABEL: self.layout_key, MIG_STATE_LABEL: None})
        if not by_operator:
            # Feature discovery, which would set it, is optional there.
            labels[MPS_LABEL] = "true" if self.uses_mps else None
        return {"metadata": {"labels": labels, "annotations": {records.SHARING: records.encode(asdict(self))}}}


def config_maps(everyone: Iterable[Sharing], addon: str) -> dict[str, Mapping[str, str]]:
    """Their data, by name. Those that no node needs are left out."""
    shared = [sharing for sharing in everyone if sharing.config]
    default = {"version": "v1", "flags": {"migStrategy": "single" if addon == "gpu_operator" else "none"}}
    configs = {DEFAULT_CONFIG: default, **{str(sharing.config_key): sharing.config for sharing in shared}}
    maps: dict[str, Mapping[str, str]] = {}
    if shared:
        maps[PLUGIN_MAP] = {name: json.dumps(config, indent=2, sort_keys=True) for name, config in configs.items()}
    if addon == "gpu_operator" and any(sharing.layout and not sharing.layout_name for sharing in shared):
        layouts: dict[str, Any] = {mig.DISABLED: [{"devices": "all", "mig-enabled": False}]}
        # This file takes the place of the manager's own, so it needs the named layouts too.
        for sharing in shared:
            if sharing.layout:
                name = sharing.layout_name
                layouts[sharing.layout_key] = mig.named_entries(name) if name else mig.parted_entries(sharing.layout)
        maps[MIG_MAP] = {"config.yaml": json.dumps({"version": "v1", "mig-configs": layouts}, indent=1, sort_keys=True)}
    return maps
