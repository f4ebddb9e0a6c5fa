"""Brings a Helm release to its wanted state."""

import fcntl
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ...module_utils import versions
from ...module_utils.errors import Refusal
from ...module_utils.host import wait_until
from ...module_utils.registries import Registry
from .. import report
from ..data import dig, load_documents, load_yaml
from ..secrecy import yaml_diff
from . import helm_program, helm_storage, helm_values, pods, resources
from .api import Api, Object, scratch_folder
from .helm_program import Helm
from .helm_storage import Revision

# Calico's, which is the only one.
CRD_CHARTS_SINCE = "3.32.."
Template = Callable[..., str]
Judge = Callable[[Mapping[str, Any], Mapping[str, Any]], Sequence[str]]


@dataclass(frozen=True)
class Release:
    name: str
    namespace: str
    # A name in `repository`, an oci:// reference, or a path on the controller.
    chart: str
    repository: str | None = None
    version: str | None = None
    default_version: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    # Paths of values whose change stops workloads. `version` stands for the chart's.
    disturbing: Sequence[str] = ()
    # Finds further such paths, from the values before and after.
    judge: Judge | None = None
    # Those of the values that a user wrote.
    given: Mapping[str, Any] = field(default_factory=dict)
    # A chart of the same repository and version whose resources are this one's CRDs.
    crd_chart: str | None = None
    # Whether a new version must come up, and whether a failed upgrade gives way to the last good revision.
    rolls_back: bool = False
    timeout: int = 600
    # What must be done before a release that exists is changed. It is given that release's values.
    prepare: Callable[[Mapping[str, Any]], None] | None = None

    @property
    def is_local(self) -> bool:
        return not self.repository and not self.chart.startswith("oci://")


@dataclass(frozen=True)
class Run:
    check_mode: bool
    disturb: bool = False
    downloads: str = helm_program.DOWNLOADS
    # To render with when there is no cluster yet.
    kubernetes_version: str | None = None
    registries: Sequence[Registry] = ()


def converge(api: Api | None, release: Release, run: Run) -> dict[str, Any]:
    if not all(re.fullmatch(r"[a-z0-9][a-z0-9.-]*", word) for word in (release.name, release.namespace)):
        raise Refusal(f"{release.namespace}/{release.name} is not a release name. Use a-z, 0-9, dots and hyphens.")
    with _alone(api) as lock, tempfile.TemporaryDirectory(dir=scratch_folder()) as folder:
        current = helm_storage.latest(api, release.name, release.namespace) if api else None
        version = _version(release, current)
        reasons = _reasons(api, release, current, version)
        unchanged: dict[str, Any] = {
            "changed": False,
            "version": version,
            "steps": [],
            "pending": [],
            "disturbs": "none",
            "ignored": [],
        }
        if not reasons and not release.is_local:
            return unchanged
        helm = Helm(helm_program.locate(run.downloads, check_mode=run.check_mode), folder, run.registries)
        chart, version = _fetch(helm, release, version)
        template = _template(helm, api, release, chart, run)
        rendered, crds = _render(template, release)
        if release.crd_chart and versions.within(version, CRD_CHARTS_SINCE):
            crds += _separate_crds(helm, release, version)
        if release.given and not release.is_local:
            unchanged["ignored"] = helm_values.ignored(chart, release.given, release.values, template)
        if current and release.is_local and _by_title(rendered) != _by_title(current.resources):
            reasons.append("the chart has changed")
        crd_diffs = resources.apply(api, crds, check_mode=True)
        if not reasons and not crd_diffs:
            return {**unchanged, "version": version}
        disturbs = _disturbing_paths(release, current, version)
        if disturbs:
            reasons.append(f"a change of {report.listing(disturbs)} can stop jobs")
        summary = f"release {release.name} {version} ({'; '.join(reasons) or 'its CRDs differ'})"
        if disturbs and not run.disturb:
            kept = current.version if current else version
            return {**unchanged, "version": kept, "pending": [summary], "disturbs": "restart"}
        if api and not run.check_mode:
            if current and current.status.startswith(("pending", "uninstalling")):
                current.mark_failed(api)
            if current and release.prepare:
                release.prepare(current.values)
            # Helm never upgrades CRDs, and old ones would refuse or drop the new chart's fields.
            resources.apply(api, crds, check_mode=False)
            _upgrade(helm, api, release, (chart, version), lock)
    before = current and {"version": current.version, "values": current.values}
    diffs = [
        {"prepared": f"{summary}\n"},
        yaml_diff(release.name, before, {"version": version, "values": release.values}, release.given),
    ]
    outcome = {"changed": True, "version": version, "steps": [summary], "diff": diffs + crd_diffs}
    return {**unchanged, **outcome, "disturbs": "restart" if disturbs else "none"}


@contextmanager
def _alone(api: Api | None) -> Iterator[list[int]]:
    """Helm inherits this lock, so a release that is pending while we hold it has no Helm of ours working on it."""
    if not api:
        yield []
        return
    with open(api.kubeconfig, "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield [file.fileno()]


def _version(release: Release, current: Revision | None) -> str | None:
    if current and versions.matches(current.version, release.version):
        return current.version
    return release.version or release.default_version


def _reasons(api: Api | None, release: Release, current: Revision | None, version: str | None) -> list[str]:
    if not api or not current:
        return ["not installed"]
    reasons = [f"it is {current.status}"] if current.status != "deployed" else []
    if version != current.version:
        reasons.append(f"it is at {current.version}")
    if not release.is_local and release.chart.rpartition("/")[2] != current.chart:
        reasons.append(f"its chart is {current.chart}")
    if release.values != current.values:
        reasons.append("its values differ")
    if not reasons:
        for resource in current.resources:
            path = api.path_of(resource, release.namespace)
            if not path or not api.get(path):
                reasons.append(f"{resources.title(resource)} is missing")
    return reasons


def sides(release: Release, current: Revision, version: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values before and after, each with its chart's `version`."""
    return {**current.values, "version": current.version}, {**release.values, "version": version}


def _disturbing_paths(release: Release, current: Revision | None, version: str) -> list[str]:
    if not current:
        return []
    before, after = sides(release, current, version)
    named = [path for path in release.disturbing if dig(before, path, {}) != dig(after, path, {})]
    return [*named, *release.judge(before, after)] if release.judge else named


def preview(release: Release, run: Run) -> tuple[str, list[Object]]:
    """The chart's version, and all that it would make in a new cluster."""
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder:
        helm = Helm(helm_program.locate(run.downloads, check_mode=True), folder, run.registries)
        chart, version = _fetch(helm, release, release.version or release.default_version)
        return version, load_documents(_template(helm, None, release, chart, run)(release.values))


def _fetch(helm: Helm, release: Release, version: str | None) -> tuple[str, str]:
    chart = os.path.abspath(release.chart)
    if not release.is_local:
        if not version:
            raise Refusal(f"The release {release.name} is not installed yet. Give its version.")
        chart = helm.pull(release.repository, release.chart, version)
    return chart, str(load_yaml(helm("show", "chart", chart))["version"])


def _separate_crds(helm: Helm, release: Release, version: str) -> list[Object]:
    return load_documents(helm("template", "crds", helm.pull(release.repository, str(release.crd_chart), version)))


def _template(helm: Helm, api: Api | None, release: Release, chart: str, run: Run) -> Template:
    command = ["template", release.name, chart, f"--namespace={release.namespace}", "--values=-"]
    kubernetes = api.get("/version")["gitVersion"] if api else run.kubernetes_version
    if kubernetes:
        command.append(f"--kube-version={kubernetes}")
    if api:
        for group in api.get("/apis")["groups"]:
            command += [f"--api-versions={served['groupVersion']}" for served in group["versions"]]
    return lambda values, *flags: helm(*command, *flags, values=json.dumps(values))


def _render(template: Template, release: Release) -> tuple[list[Object], list[Object]]:
    """The release's resources, and the CRDs of the chart and its enabled subcharts."""
    rendered = load_documents(template(release.values, "--no-hooks"))
    everything = load_documents(template(release.values, "--no-hooks", "--include-crds"))
    templated = _by_title(rendered)
    crds = [item for item in everything if item["kind"] == "CustomResourceDefinition"]
    return rendered, [crd for crd in crds if resources.title(crd) not in templated]


def _by_title(items: Sequence[Object]) -> dict[str, Object]:
    return {resources.title(item): item for item in items}


def _upgrade(helm: Helm, api: Api, release: Release, chart: tuple[str, str], lock: Sequence[int]) -> None:
    """`chart` is its file and its version."""
    good = helm_storage.latest(api, release.name, release.namespace, "status=deployed") if release.rolls_back else None
    # Applied on the server, a chart's empty section is refused, and a field that someone edited is a conflict.
    options = ["--server-side=false"] if helm.is_version_4() else []
    options += [
        f"--namespace={release.namespace}",
        f"--kubeconfig={api.usable_kubeconfig}",
        f"--timeout={release.timeout}s",
    ]
    upgrade = ["upgrade", release.name, chart[0], "--install", "--create-namespace", "--skip-crds", "--reset-values"]
    try:
        helm(*upgrade, "--values=-", *options, values=json.dumps(release.values), keep_open=lock)
        if good and good.version != chart[1]:
            _await_deployments(api, release)
    except Refusal as failure:
        lines = [str(failure), *pods.troubles(api, release.namespace)]
        if good:
            helm("rollback", release.name, str(good.record["version"]), *options, keep_open=lock)
            lines.append(f"The release {release.name} was rolled back to {good.version}.")
        raise Refusal("\n".join(lines)) from None


def _await_deployments(api: Api, release: Release) -> None:
    """Helm's own wait takes in DaemonSets, and so fails for any node that is down."""
    current = helm_storage.latest(api, release.name, release.namespace)
    for resource in (one for one in (current.resources if current else []) if one["kind"] == "Deployment"):
        if not wait_until(partial(_is_rolled_out, api, str(api.path_of(resource, release.namespace))), release.timeout):
            raise Refusal(f"{resources.title(resource)} did not come up within {release.timeout} s.")


def _is_rolled_out(api: Api, path: str) -> bool:
    deployment = api.get(path)
    status = deployment["status"]
    counts = {status.get(name, 0) for name in ("replicas", "updatedReplicas", "availableReplicas")}
    return status.get("observedGeneration") == deployment["metadata"]["generation"] and len(counts) == 1
