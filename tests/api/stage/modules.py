"""The hosts' halves of the actions."""

import base64

from .site import SYSTEM


def layers_info(site, host, layers, disturb, **_options):
    return site.reach(host).dry_run(layers, disturb=disturb)


def layers_checkpoint(site, host, state, name, **_options):
    machine = site.reach(host)
    if state == "saved":
        machine.checkpoint.setdefault(name, dict(machine.survey.versions))
    else:
        machine.install(machine.checkpoint[name])
    return {"changed": True, "reboot": []}


def evidence_info(site, host, **_options):
    machine = site.reach(host)
    runtime = {key: machine.evidence["runtime"][key] for key in ("kind", "unit", "active", "locked_memory")}
    effective = "\n".join(
        f"[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.{name}.options]\nSystemdCgroup = true"
        for name in ("runc", "nvidia")
    )
    if machine.survey.membership == "rke":
        runtime["kind"], runtime["flags"] = "docker", []
        runtime["text"] = '{"default-runtime": "nvidia", "runtimes": {"nvidia": {}}}'
    found = {
        "survey": machine.facts(),
        "runtime": {**runtime, "effective": effective},
        "kubeconfig": machine.admin_conf,
    }
    return {"evidence": {**machine.evidence, **found}}


def _require_token(site, token):
    name, secret = token.split(".")
    stored = site.client.get(f"{SYSTEM}/secrets/bootstrap-token-{name}")["data"]
    assert base64.b64decode(stored["token-secret"]).decode() == secret
    assert "expiration" in stored


def kubeadm_worker(site, host, check, node_name, authority, token=None, sponsorship=None, **_options):
    assert authority == site.control_plane.authority.strip()
    if not check:
        _require_token(site, token)
        if sponsorship:
            site.start_control_plane(site.reach(host), node_name, site.variables)
        else:
            site.join(site.reach(host), node_name)
    return {"changed": True}


def kubeadm_certificates(site, _host, **_options):
    fields = {"token-id": "abcdef", "token-secret": "0123456789abcdef"}
    token = site.client.create(
        f"{SYSTEM}/secrets", "bootstrap-token-abcdef", type="bootstrap.kubernetes.io/token", stringData=fields
    )
    owner = {"apiVersion": "v1", "kind": "Secret", "name": "bootstrap-token-abcdef", "uid": token["metadata"]["uid"]}
    site.client.create(f"{SYSTEM}/secrets", "kubeadm-certs", {"ownerReferences": [owner]})
    return {"sponsorship": {"key": "the-key-to-the-uploaded-cas"}}


def rke2_agent(site, host, check, node_name, token, **_options):
    if not check:
        _require_token(site, token.partition("::")[2])
        site.join(site.reach(host), node_name, "rke2")
    return {"changed": True}


def etcd_members(site, host, **_options):
    assert site.reach(host).admin_conf
    return {"changed": True}


def rke_files(site, _host, **options):
    return site.rke.answer(**options)
