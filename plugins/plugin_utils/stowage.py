"""Carries text that may hold a secret from task to task. What a task returns is printed, so it gets a ticket."""

import os

from ..module_utils.files import digest
from ..module_utils.host import Host
from .cluster.api import scratch_folder

TICKET = "gpufleet-stowed-"


def stow(text: str) -> str:
    ticket = f"{TICKET}{digest(text)[:16]}"
    path = os.path.join(scratch_folder(), ticket)
    if not os.path.exists(path):
        Host().write(path, text, 0o600)
    return ticket


def fetch(ticket: str) -> str:
    """Any other text is itself."""
    return Host().peek(os.path.join(scratch_folder(), ticket)) if ticket.startswith(TICKET) else ticket
