"""Build results, kept outside the checkout under the hash of what they were made from."""

import hashlib
import shutil
import sys
from pathlib import Path

from ..layout import CACHE


def cached(name, inputs, make, cache=CACHE):
    """`inputs` holds strings, and paths whose content counts."""
    digest = hashlib.sha256()
    for item in inputs:
        if isinstance(item, Path):
            for file in sorted(item.rglob("*")) if item.is_dir() else [item]:
                if file.is_file():
                    digest.update(file.name.encode() + file.read_bytes())
        else:
            digest.update(item.encode())
    folder = cache / f"{name}-{digest.hexdigest()[:12]}"
    if not (folder / ".complete").exists():
        print(f"lab: building {name}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        (folder / ".complete").touch()
    return folder
