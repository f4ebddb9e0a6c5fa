"""The chart repository. With UPSTREAM_DATA the stand-in charts carry the operators' real CRDs."""

import json
import shutil
import tempfile
from pathlib import Path

import yaml

from ..layout import CACHE, SOURCE, run, write
from .cache import cached

CHARTS = SOURCE / "charts"
LINES = {
    "current": ["gpu/gpu-operator-v26.7.0", "rdma/network-operator-v26.7.0-rc.2"],
    "previous": ["gpu/gpu-operator-v26.3.3", "rdma/network-operator-v26.4.1"],
}
# The last has no image, so it never comes up.
OTHER_VERSIONS = [
    ("previous/gpu-operator", "v26.3.3"),
    ("previous/network-operator", "26.4.1"),
    ("current/gpu-operator", "v26.7.9"),
]
# The current operator's, and the previous one's.
PLUGIN_VERSIONS = ("v0.20.0", "v0.19.3")
MELLANOX, SRIOV = ("mellanox.com", "v1alpha1"), ("sriovnetwork.openshift.io", "v1")
SUBCHART = "network-operator/charts/sriov-network-operator/crds"
# By their place in the charts: each one's group, version, kind and plural, and whether it has namespaces.
CRDS = [
    ("gpu-operator/crds", "nvidia.com", "v1", "ClusterPolicy", "clusterpolicies", False),
    ("network-operator/crds", *MELLANOX, "NicClusterPolicy", "nicclusterpolicies", False),
    ("network-operator/crds", *MELLANOX, "NicNodePolicy", "nicnodepolicies", False),
    *(
        ("network-operator/crds", *MELLANOX, kind, f"{kind.lower()}s", False)
        for kind in ("IPoIBNetwork", "MacvlanNetwork", "HostDeviceNetwork")
    ),
    (
        "network-operator/crds",
        "k8s.cni.cncf.io",
        "v1",
        "NetworkAttachmentDefinition",
        "network-attachment-definitions",
        True,
    ),
    ("network-operator/files", "nv-ipam.nvidia.com", "v1alpha1", "IPPool", "ippools", True),
    (SUBCHART, *SRIOV, "SriovNetworkNodePolicy", "sriovnetworknodepolicies", True),
    *(
        (SUBCHART, *SRIOV, kind, f"{kind.lower()}s", True)
        for kind in ("SriovNetwork", "SriovIBNetwork", "SriovNetworkNodeState", "SriovOperatorConfig")
    ),
    ("crd.projectcalico.org.v1/files", "operator.tigera.io", "v1", "Installation", "installations", False),
]


def real_crd(folders, group, plural):
    """None if those folders have none. Some are templates, in lines of their own."""
    for path in (path for folder in folders for path in folder.rglob(f"*{group}_{plural.replace('-', '')}*.yaml")):
        text = "".join(
            line for line in path.read_text().splitlines(keepends=True) if not line.lstrip().startswith("{{")
        )
        return next(filter(None, yaml.load_all(text, yaml.CSafeLoader)))
    return None


def build(programs, real_charts, upstream, cache=CACHE):
    crds = {
        (line, f"{place}/{plural}.json"): json.dumps(
            real_crd([upstream / folder for folder in folders] if upstream else [], group, plural)
            or open_crd(group, version, kind, plural, namespaced=namespaced)
        )
        for line, folders in LINES.items()
        for place, group, version, kind, plural, namespaced in CRDS
    }

    def make(folder):
        helm = programs / "main/bin/helm"
        with tempfile.TemporaryDirectory() as scratch:
            for line in LINES:
                shutil.copytree(CHARTS, f"{scratch}/{line}")
            values = Path(scratch, "previous/gpu-operator/values.yaml")
            values.write_text(values.read_text().replace(*PLUGIN_VERSIONS))
            for (line, path), text in crds.items():
                write(Path(scratch, line, path), text)
            for chart in (path.parent for path in Path(scratch).glob("*/*/Chart.yaml")):
                shutil.copy(CHARTS / "_standin.tpl", chart / "templates")
            for chart in Path(scratch).glob("current/*/Chart.yaml"):
                run(helm, "package", chart.parent, "--destination", folder)
            for chart, version in OTHER_VERSIONS:
                run(helm, "package", Path(scratch, chart), "--version", version, "--destination", folder)
        for chart in real_charts:
            for stand_in in folder.glob(f"{chart.name}-*{chart.version.lstrip('v')}.tgz"):
                stand_in.unlink()
            shutil.copy(chart.path, folder / f"{chart.name}-{chart.version}.tgz")
        run(helm, "repo", "index", folder)

    return cached(
        "charts", [Path(__file__), CHARTS, *crds.values(), *(chart.stamp for chart in real_charts)], make, cache
    )


def open_crd(group, version, kind, plural, schema=None, *, namespaced=False):
    """A CRD that takes any field unless it is given a schema."""
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced" if namespaced else "Cluster",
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
