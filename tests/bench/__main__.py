"""Times the playbooks in the lab. Arguments are the numbers of hosts; the results also go to build/bench.json."""

import json
import sys

from plugins.plugin_utils.report import table
from tests.lab.layout import CHECKOUT, write

from . import cases, planning
from .timing import REQUESTS

results, stored = [], []
for found in [planning.measure(), *(case(int(count)) for count in sys.argv[1:] for case in (cases.plain, cases.gpu))]:
    for row in found:
        print(row, file=sys.stderr)
        results.append(row)
        stored.append({key: value for key, value in row.items() if key != REQUESTS})
        write(CHECKOUT / "build/bench.json", json.dumps(stored, indent=2))
print(table([list(results[0]), *(["-" if value is None else str(value) for value in row.values()] for row in results)]))
