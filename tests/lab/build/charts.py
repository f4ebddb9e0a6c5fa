"""The chart repository. With UPSTREAM_DATA the stand-in charts carry the operators' real CRDs."""

import shutil
import tempfile
from pathlib import Path

import yaml

from ..layout import SOURCE, run, upstream_data, write
from .cache import cached

CHARTS = SOURCE / "charts"
REAL_CRDS = {
    "gpu-operator": "gpu/gpu-operator-v26.7.0/crds/nvidia.com_clusterpolicies.yaml",
    "network-operator": (
        "rdma/network-operator-v26.7.0-rc.2/deployment/network-operator/crds/mellanox.com_nicclusterpolicies.yaml"
    ),
}
PLAIN_CRDS = {
    "gpu-operator": ("nvidia.com", "v1", "ClusterPolicy", "clusterpolicies"),
    "network-operator": ("mellanox.com", "v1alpha1", "NicClusterPolicy", "nicclusterpolicies"),
}


def build(programs):
    upstream = upstream_data()
    crds = {
        chart: (upstream / REAL_CRDS[chart]).read_text() if upstream else yaml.safe_dump(open_crd(*names))
        for chart, names in PLAIN_CRDS.items()
    }

    def make(folder):
        helm = programs / "main/bin/helm"
        for source in CHARTS.glob("*/Chart.yaml"):
            with tempfile.TemporaryDirectory() as scratch:
                chart = Path(shutil.copytree(source.parent, f"{scratch}/{source.parent.name}"))
                shutil.copy(CHARTS / "_standin.tpl", chart / "templates")
                if chart.name in crds:
                    write(chart / "crds/policy.yaml", crds[chart.name])
                run(helm, "package", chart, "--destination", folder)
        run(helm, "repo", "index", folder)

    return cached("charts", [Path(__file__), CHARTS, *crds.values()], make)


def open_crd(group, version, kind, plural, schema=None):
    """A CRD that takes any field unless it is given a schema."""
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": [
                {
                    "name": version,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "schema": {
                        "openAPIV3Schema": schema or {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
                    },
                }
            ],
        },
    }
