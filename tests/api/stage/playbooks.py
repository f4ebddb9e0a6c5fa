"""The playbooks' order of tasks. The scenarios run the playbooks themselves."""

from functools import wraps

from ansible.errors import AnsibleConnectionFailure

from plugins.plugin_utils.action import documented_options
from plugins.plugin_utils.planning import layer_request, settings

from .run import Failed, Run

DEVICE_ADDONS = ("gpu_operator", "network_operator", "device_plugin")


def playbook(steps):
    @wraps(steps)
    def play(site, *, limit=None, check=False, before=None, **variables):
        with Run(site, variables, limit=limit, check=check, before=before) as run:
            run.task("controller_check", goal=steps.__name__.replace("add_gpu_node", "add"))
            steps(run)
        return run

    return play


def _ask_for_credentials(run, goal, asked=()):
    for host in run.groups.get("kube_control_plane", []):
        if host not in asked:
            run.task("cluster_credentials", delegate=host, only_ours=goal in ("site", "reset"), control_plane=host)


def _preflight(run, goal):
    """Returns the plan and the schedule."""
    _ask_for_credentials(run, goal)
    subject = next((host for host in run.hosts if host in run.groups.get("gpu_nodes", [])), run.hosts[0])
    access = run.task("cluster_access", delegate="localhost", subject=subject, goal=goal) if goal != "site" else {}
    if access.get("adding"):
        run.hosts = [host for host in run.hosts if host in access["hosts"]]
    run.survey()
    if not run.hosts:
        return None, None
    is_rke = access.get("distribution") == "rke"
    rke = run.task("rke_preflight", delegate="localhost", access=access) if is_rke else {}
    plan = run.task("fleet_plan", access=access, rke=rke, upgrading=goal == "upgrade")
    for host in run.hosts:
        run.hostvars[host]["dry_runs"] = run.task("node_preflight", host, plan=plan["hosts"][host])
    return plan, run.task("preflight_verdict", plan=plan, dry_runs="dry_runs")


def _install_layers(run, plan, host):
    """Returns what failed."""
    layers = layer_request.of({"hostvars": run.hostvars, "inventory_hostname": host}, plan["hosts"][host])["layers"]
    machine = run.site.reach(host)
    with run.site.kubelets.lock:
        failure = machine.install(machine.wanted_versions(layers))
    run.results.append({"changed": True})
    run.survey([host])
    return failure


def _install_addon(run, plan, addon, **derived):
    chosen = settings.read(run.hostvars[run.hosts[0]])
    chosen.derived.update(plan["variables"])
    options = {key: value for key, value in chosen.of_role(addon).items() if key in documented_options("cluster_addon")}
    shared = {"timeout": chosen["gpufleet_helm_timeout"], "registries": chosen["gpufleet_registries"]}
    shared.update(kubeconfig=plan["kubeconfig"], kubernetes_version=plan["kubernetes_version"])
    result = run.task("cluster_addon", name=addon, **{**options, **shared, **derived})
    return result, chosen.of_role(addon)


def _offer_devices(run, plan, schedule, drained=()):
    """Returns the result for the Nodes, and those of the releases."""
    nodes = run.task("cluster_nodes", plan=plan, schedule=schedule, drained=list(drained))
    disturb, releases = plan["disturb_addons"] or bool(drained), []
    for addon in (addon for addon in DEVICE_ADDONS if addon in plan["addons"]):
        derived = {"config_maps": nodes["config_maps"], "gated": nodes["gated"]}
        if addon == "network_operator":
            derived = {"sriov": nodes["uses_sriov"]}
        release, role = _install_addon(run, plan, addon, disturb=disturb, **derived)
        releases.append(release)
        if addon == "network_operator":
            options = {key: role[key] for key in ("owns_driver", "shares", "image_repository", "policy")}
            options.update(operator_version=release["version"], pull_secrets=release["pull_secrets"])
            options.update(kubeconfig=plan["kubeconfig"], planned=nodes["planned"], disturb=disturb)
            releases.append(run.task("nic_cluster_policy", **options))
    return nodes, releases


def _join(run, plan, schedule):
    due = [host for host in run.hosts if not plan["hosts"][host]["joined"] and host not in schedule["pending"]]
    if plan["joins_control_planes"]:
        address = plan["hosts"][plan["leader"]]["variables"]["kubeadm_node_address"]
        run.task("kubeadm_sponsor", plan["leader"], kubeconfig=plan["kubeconfig"], node_address=address)
    if any("rke" in entry["roles"] for entry in plan["hosts"].values()):
        _stop_if_rke_failed(run.task("rke_join", delegate="localhost", plan=plan, schedule=schedule))
    for host in due:
        entry = plan["hosts"][host]
        options = {"node_name": entry["node_name"], "node_address": entry["variables"]["kubeadm_node_address"]}
        if "rke2" in entry["roles"]:
            run.task("rke2_join", host, kubeconfig=plan["kubeconfig"], **options)
        elif "kubeadm" in entry["roles"] and not (entry["control_plane"] and host == plan["leader"]):
            run.task(
                "kubeadm_join", host, kubeconfig=plan["kubeconfig"], control_plane=entry["control_plane"], **options
            )


def _stop_if_rke_failed(result):
    if result.get("rke_failure"):
        raise Failed(result["rke_failure"])


def _build(run, plan, schedule):
    if not run.check:
        for host in schedule["changing"]:
            assert not _install_layers(run, plan, host)
    leader = plan["leader"]
    if leader in run.hosts and plan["hosts"][leader]["control_plane"]:
        if not plan["hosts"][leader]["joined"] and not run.check:
            run.site.init(run.site.reach(leader), plan["hosts"][leader]["node_name"], run.hostvars[leader])
        run.task("kubeconfig", leader, path=plan["kubeconfig"])
    if not plan["cluster_version"]:
        run.task("cluster_lease", kubeconfig=plan["kubeconfig"])
    if plan["precreates_nodes"]:
        run.task("cluster_admission", plan=plan, schedule=schedule)
    for addon in plan["addons"]:
        if addon not in DEVICE_ADDONS:
            _install_addon(run, plan, addon)
    _join(run, plan, schedule)
    return _offer_devices(run, plan, schedule)


def _prove(run, plan, schedule, nodes, releases, *, upgrading=False):
    addons_changed = any(release["changed"] for release in releases)
    run.task(
        "cluster_proof",
        plan=plan,
        schedule=schedule,
        cluster_changed=addons_changed or nodes["changed"],
        addons_changed=addons_changed,
        upgraded=schedule.get("proven", []),
        failures=schedule.get("failures", []),
        pending_devices={} if upgrading else nodes["pending"],
        pending_addons=[change for release in releases for change in release.get("pending", [])],
    )


def _converge(run, goal):
    plan, schedule = _preflight(run, goal)
    if plan:
        _prove(run, plan, schedule, *_build(run, plan, schedule))


@playbook
def site(run):
    _converge(run, "site")


@playbook
def add_gpu_node(run):
    _converge(run, "add")


def _change(run, plan, host, checkpoint):
    entry, variables = plan["hosts"][host], run.hostvars[host]
    variables["_gpufleet_drained"] = run.task("node_preflight", host, plan=entry, drained=True)
    found = variables["_gpufleet_drained"]["dry_run"]
    if not found["pending"] + found["problems"]:
        run.task("node_checkpoint", host, plan=entry, name=checkpoint, state="saved")
        variables["_gpufleet_failure"] = _install_layers(run, plan, host) or ""


def _roll(run, plan, schedule):
    while (batch := run.task("upgrade_roll", plan=plan, stage="drain"))["hosts"]:
        run.batches.append(batch["hosts"])
        for host in batch["hosts"]:
            try:
                _change(run, plan, host, batch["checkpoints"][host])
            except AnsibleConnectionFailure:
                run.hosts.remove(host)
        handed = run.task("upgrade_roll", plan=plan, stage="hand_over", hosts=batch["hosts"])
        if handed["hosts"]:
            _offer_devices(run, plan, schedule, handed["hosts"])
        unproven = run.task("upgrade_roll", plan=plan, stage="prove", hosts=handed["touched"])["hosts"]
        for host in unproven:
            run.task(
                "node_checkpoint", host, plan=plan["hosts"][host], name=batch["checkpoints"][host], state="restored"
            )
            run.survey([host])
            run.hostvars[host]["_gpufleet_failure"] = ""
        if unproven:
            run.task("upgrade_roll", plan=plan, stage="prove_restored", hosts=unproven)


@playbook
def upgrade(run):
    run.batches = []
    plan, schedule = _preflight(run, "upgrade")
    due = run.task("upgrade_plan", plan=plan, schedule=schedule, dry_runs="dry_runs")
    if plan["gates"] and not run.check:
        run.task("upgrade_roll", plan=plan, stage="gate")
    _nodes, _releases = results = _build(run, plan, schedule)
    if due["hosts"] and not run.check:
        _roll(run, plan, schedule)
    _prove(run, plan, run.task("upgrade_roll", plan=plan, schedule=schedule, stage="end"), *results, upgrading=True)


def _answers(run, host):
    try:
        return run.site.reach(host)
    except AnsibleConnectionFailure:
        return None


@playbook
def remove_node(run):
    names = run.hostvars[run.hosts[0]]["gpufleet_remove"].split(",")
    subject = next((name for name in names if name in run.hostvars), run.hosts[0])
    _ask_for_credentials(run, "remove")
    access = run.task("cluster_access", delegate="localhost", subject=subject, goal="remove")
    plan = run.task("removal_plan", delegate="localhost", access=access, subject=subject)
    options = {"subject": subject, "plan": plan, "reached": [host for host in plan["hosts"] if _answers(run, host)]}
    _stop_if_rke_failed(run.task("cluster_removal", delegate="localhost", stage="drain", **options))
    if plan["sponsor"]:
        run.task("cluster_removal", delegate=plan["sponsor"], stage="etcd", **options)
    if not run.check:
        with run.site.kubelets.lock:
            for host in options["reached"]:
                run.site.reach(host).leave()
    run.task("cluster_removal", stage="delete", **options)


@playbook
def reset(run):
    _ask_for_credentials(run, "reset")
    run.survey()
    run.task("cluster_reset", stage="check")
    if not run.check:
        for host in run.hosts:
            run.site.reach(host).leave()
    run.task("cluster_reset", stage="finish")


def _visit(run, action, **options):
    for host in run.hosts:
        run.task("node_evidence", host, check=True)
    _ask_for_credentials(run, "doctor", run.everyone)
    run.task(action, delegate="localhost", check=True, **options)


@playbook
def doctor(run):
    _visit(run, "fleet_doctor")


@playbook
def verify(run):
    _visit(run, "fleet_verify", dry=run.check)


@playbook
def artifacts(run):
    _visit(run, "fleet_artifacts")
