"""The operator's driver container: it loads a module that is not on the host's disk."""

import os
import shutil
import signal
from pathlib import Path

import kernel
import sysfs

sysfs.render(kernel.profile(), {**kernel.loaded(), "nvidia": os.environ["VERSION"]}, kernel.SYS)
Path("/usr/lib/lab").mkdir(exist_ok=True)
Path("/usr/lib/lab/nvml-version").write_text(os.environ["VERSION"])
shutil.copy("/opt/lab/bin/nvidia-smi", "/usr/bin")
kernel.load([])
signal.pause()
