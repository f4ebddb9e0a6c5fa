from typing import Any

from ..module_utils.module import build
from ..plugin_utils.editing import containerd
from ..plugin_utils.editing.remote import ConfigAction


class ActionModule(ConfigAction):
    service = "containerd"

    def edit(self, options: dict[str, Any], found: dict[str, Any]) -> dict[str, str]:
        # Another file than the daemon's own may be meant for any version.
        daemon = found["version"] if options["restart"] or options["path"].startswith("/etc/containerd/") else None
        wanted = build(containerd.Wanted, {**options, "our_passwords": found["our_passwords"]})
        arguments = options["path"], found["texts"], daemon, wanted
        self.reload_suffices = containerd.is_in_force(*arguments)
        return containerd.edit(*arguments, found["certificates"])
