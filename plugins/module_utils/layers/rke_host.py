"""What RKE asks of a worker besides Docker: an account to reach Docker through."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .. import ssh_account
from ..errors import Refusal
from ..host import Host
from ..steps import Plan
from .node import NodeLayer, turn_swap_off


@dataclass(frozen=True)
class RkeHost(NodeLayer):
    role = "rke"

    user: str = "rke"
    public_keys: Sequence[str] = ()
    signs_with_sha1: bool = False
    allow_swap: bool = True

    def plan(self, host: Host) -> Plan:
        if not re.fullmatch(r"\w[\w.-]*", self.user, re.ASCII):
            raise Refusal(f"rke_user is {self.user!r}, which is not a user's name. Correct it.")
        if not all(re.fullmatch(r"\S+ [\w+/=]+( .*)?", key) for key in self.public_keys):
            raise Refusal("rke_public_keys has an entry that is not one public key. Use the line of a .pub file.")
        steps = self.prepare(host) + ssh_account.plan(host, self.user, self.public_keys, sha1=self.signs_with_sha1)
        return Plan(steps + ([] if self.allow_swap else turn_swap_off(host)))
