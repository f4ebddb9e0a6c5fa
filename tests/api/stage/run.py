"""One run of Ansible, in this process: the real actions, with the hosts' modules played."""

import importlib
import json
import re
import shutil
import tempfile
from types import SimpleNamespace

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task

from plugins.module_utils import occupancy
from plugins.module_utils.errors import Refusal

from . import modules
from .client import until

LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/gpufleet"


class Failed(Exception):
    """A task of the whole play has failed."""


class Killed(Exception):
    pass


class Run:
    def __init__(self, site, variables=None, *, limit=None, check=False, before=None):
        """`before` is called with each action's name and options, and may raise `Killed`."""
        self.site, self.check, self.before = site, check, before
        self.lines, self.results, self.failure, self.unreachable = [], [], None, []
        source = str(site.folder / "hosts.yml")
        self.hostvars = {
            name: {**site.variables, **own, **(variables or {}), "inventory_hostname": name, "inventory_file": source}
            for name, own in site.hosts.items()
        }
        self.groups = {"all": list(site.hosts)}
        for name, groups in site.groups.items():
            for group in groups:
                self.groups.setdefault(group, []).append(name)
        self.everyone = [name for name in site.hosts if not limit or name in limit.split(",")]
        self.hosts = list(self.everyone)

    def __enter__(self):
        self.outer_folder = constants.DEFAULT_LOCAL_TMP
        constants.DEFAULT_LOCAL_TMP = self.folder = tempfile.mkdtemp(dir=self.site.folder)
        return self

    def __exit__(self, kind, error, _traceback):
        shutil.rmtree(self.folder)
        constants.DEFAULT_LOCAL_TMP = self.outer_folder
        until(lambda: not self.holds_lease)
        if kind in (Failed, Killed):
            self.failure = str(error)
        return kind in (Failed, Killed)

    @property
    def holds_lease(self):
        lease = self.site.client.get(LEASE)
        return bool(lease) and lease["spec"]["holderIdentity"].endswith(self.folder.rpartition("/")[2])

    @property
    def output(self):
        return " ".join(" ".join([*self.lines, self.failure or ""]).split())

    @property
    def everything(self):
        """All that the highest verbosity would print, with --diff."""
        return self.output + json.dumps(self.results, ensure_ascii=False)

    @property
    def changes(self):
        return sum(bool(result.get("changed")) for result in self.results)

    def says(self, pattern):
        return re.search(pattern, self.output)

    def succeeded(self, *patterns):
        assert self.failure is None, self.output
        return self._having_said(patterns)

    def failed_with(self, *patterns):
        assert self.failure is not None, self.output
        return self._having_said(patterns)

    def _having_said(self, patterns):
        for pattern in patterns:
            assert self.says(pattern), f"no {pattern!r} in: {self.output}"
        return self

    def task(self, action, host=None, *, delegate=None, check=None, may_fail=False, **options):
        """As `run_once` unless it is given a host."""
        if self.before:
            self.before(action, options)
        host = host or next(iter(self.hosts), "localhost")
        task = Task()
        task.args, task.action = json.loads(json.dumps(options)), action
        task.check_mode = self.check if check is None else check
        connection = SimpleNamespace(_shell=SimpleNamespace(tmpdir=None), _play_context=PlayContext())
        plugin = importlib.import_module(f"plugins.action.{action}").ActionModule
        instance = plugin(task, connection, connection._play_context, None, None)
        instance._display = SimpleNamespace(display=self.lines.append, warning=self.lines.append)
        instance._early_needs_tmp_path = lambda: False
        instance._low_level_execute_command = lambda script: self._shell(delegate or host, script)
        instance._execute_module = lambda name, arguments, task_vars: self.module(
            name.rpartition(".")[2], delegate or host, check=task.check_mode, **arguments
        )
        task_vars = {
            **self.hostvars.get(host, {"inventory_hostname": host}),
            "hostvars": self.hostvars,
            "groups": self.groups,
            "ansible_play_hosts": list(self.hosts),
            "ansible_play_hosts_all": self.everyone,
            "ansible_forks": 50,
            "ansible_inventory_sources": ["hosts.yml"],
        }
        result = json.loads(json.dumps(instance.run(None, task_vars)))
        self.results.append(result)
        if result.get("failed") and not may_fail:
            raise Failed(result["msg"])
        return result

    def module(self, name, host, /, **arguments):
        try:
            return getattr(modules, name)(self.site, host, **arguments)
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}

    def _shell(self, host, script):
        if "gpufleet-python" in script:
            if host != "localhost":
                self.site.reach(host)
            return {"rc": 0, "stdout": "gpufleet-python /usr/bin/python3\n", "stderr": ""}
        machine = self.site.reach(host)
        is_refused = f"test -e {occupancy.CLUSTER_STAMP}" in script and not machine.survey.built_cluster
        if is_refused or not machine.admin_conf or occupancy.ADMIN_FILES[machine.survey.membership] not in script:
            return {"rc": 1, "stdout": "", "stderr": ""}
        mark = re.search(r"echo (\S+)", script)[1]
        return {"rc": 0, "stdout": f"Welcome!\n{mark}\n{machine.admin_conf}{mark}\n{machine.address} \n", "stderr": ""}

    def survey(self, hosts=None):
        """A host that does not answer leaves the play."""
        for host in list(self.hosts if hosts is None else hosts):
            try:
                self.hostvars[host]["ansible_facts"] = {"gpufleet": self.site.reach(host).facts()}
            except AnsibleConnectionFailure:
                self.unreachable.append(host)
                self.hosts.remove(host)
