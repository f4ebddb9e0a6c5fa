"""Where the lab keeps its things, and what it calls them."""

import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parent
CHECKOUT = SOURCE.parents[1]
CACHE = Path(os.environ.get("GPUFLEET_LAB_CACHE", "/var/cache/gpufleet-lab"))
STATE = Path("/var/tmp/gpufleet-lab")
INVENTORY = STATE / "inventory" / "hosts.yml"
KUBECONFIG = INVENTORY.parent / ".gpufleet" / "hosts.kubeconfig"
SSH_CONFIG = STATE / "ssh_config"

NAMESPACE = "gpufleet-lab"
GATEWAY = "192.0.2.1"
MIRROR = f"http://{GATEWAY}:8080"
REGISTRY = f"http://{GATEWAY}:5000"
KUBERNETES, PREVIOUS_KUBERNETES = "1.34.3", "1.33.4"


def run(*command, **options):
    """Returns a command's output, and shows it only if the command fails."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **options)
    if result.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def upstream_data():
    folder = os.environ.get("UPSTREAM_DATA")
    return Path(folder).resolve() if folder else None
