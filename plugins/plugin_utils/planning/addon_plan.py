"""Renders each chart that would change, and decides which changes this run may make."""

from __future__ import annotations

from ...module_utils import registries, versions
from ...module_utils.errors import Refusal
from ..cluster import addons, helm
from ..cluster.api import Api
from ..data import dig
from ..devices import nic_policies
from ..upgrading import gates
from .fleet import INVENTORY, Fleet, refusal
from .resolve import Plan


def complete(api: Api | None, fleet: Fleet, plan: Plan) -> dict[str, str]:
    """Returns the versions that the add-ons are to have."""
    found, all_at_once = {}, []
    logins = (
        [] if refusal(registries.checked, fleet.settings[registries.VARIABLE]) else fleet.settings[registries.VARIABLE]
    )
    run = helm.Run(True, True, fleet.settings["gpufleet_helm_downloads"], plan.kubernetes_version, logins)
    for addon in list(plan.addons):
        try:
            release = addons.release(addon, {**fleet.settings.of_role(addon), "registries": logins})
            result = helm.converge(api, release, run)
        except Refusal as problem:
            plan.refuse(INVENTORY, f"{problem} Check {addon}_version, {addon}_repository and {addon}_values.")
            continue
        found[addon] = result["version"].lstrip("v")
        plan.cautions.setdefault(INVENTORY, []).extend(f"{addon}_values: {one}" for one in result["ignored"])
        installed = fleet.cluster.addon_versions.get(addon) if fleet.cluster else None
        moves = installed not in (None, versions.upstream(found[addon]))
        if moves and not fleet.upgrading:
            plan.addons.remove(addon)
            plan.pending_addons.append(f"take {addon} from {installed} to {found[addon]}")
            plan.extends_pools |= addon == "network_operator"
            continue
        policy = ", then its policy's images" if addon == "network_operator" else ""
        plan.addon_steps += (
            [f"{addon} {installed} -> {found[addon]}: its CRDs, then its chart{policy}"] if moves else result["steps"]
        )
        if api and result["disturbs"] != "none":
            plan.gates.append(gates.GPU)
            if addons.changes_owner(api, release):
                all_at_once.append("the GPU Operator's driver or toolkit")
    before, after = _rdma_drivers(fleet, plan, found.get("network_operator"))
    if before and after and before != after:
        plan.gates.append(gates.OFED)
    if bool(before) != bool(after):
        all_at_once.append("the Network Operator's driver")
    if fleet.upgrading and all_at_once and not plan.disturb_addons:
        cause = f"{' and '.join(all_at_once)} would come or go on all nodes at once."
        plan.refuse(INVENTORY, f"{cause} Drain every GPU and RDMA node yourself first.")
    plan.disturb_addons |= fleet.upgrading
    return found


def _rdma_drivers(fleet: Fleet, plan: Plan, operator_version: str | None) -> tuple[str | None, str | None]:
    """The versions of the Network Operator's driver, now and as wanted."""
    if not (operator_version and fleet.cluster and fleet.cluster.nic_policy and "network_operator" in plan.addons):
        return None, None
    options = fleet.settings.of_role("network_operator")
    wanted = nic_policies.driver_tag(operator_version, options["policy"]) if options["owns_driver"] else None
    return dig(fleet.cluster.nic_policy, "spec.ofedDriver.version"), wanted
