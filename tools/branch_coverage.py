"""Fails if the tests take too few branches. coverage.py's own limit counts the lines in, which flatters."""

import json
import sys
from pathlib import Path

report, least = json.loads(Path(sys.argv[1]).read_text()), float(sys.argv[2])
totals = report["totals"]
share = 100 * totals["covered_branches"] / totals["num_branches"]
print(f"The tests take {share:.1f}% of the controller's {totals['num_branches']} branches.")
if share < least:
    untaken = {path: found["summary"]["missing_branches"] for path, found in report["files"].items()}
    worst = sorted(untaken, key=untaken.__getitem__, reverse=True)[:10]
    sys.exit("\n".join([f"That is below {least:g}%. Not taken:", *(f"{untaken[path]:4} in {path}" for path in worst)]))
