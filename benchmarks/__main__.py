"""`python -m benchmarks PEER_PYTHON [PART...]`."""

import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks import classroom, first_release, joint, pages, scale, work
from hband.validation.document import markdown

peer_python, *chosen = sys.argv[1:]
print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}\n")
with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    parts = {
        "work": lambda: [work.against_peers(peer_python, folder)],
        "joint": lambda: [joint.against_peers(peer_python, folder)],
        "pages": lambda: [pages.first_fit(folder), pages.against_one_plot(), pages.sample_views()],
        "large": lambda: [pages.large_views(folder)],
        "release": lambda: [first_release.large_catalog(folder)],
        "scale": lambda: [scale.every_command(folder)],
        "limits": lambda: [scale.growth(folder)],
        "class": lambda: [classroom.twenty_sessions(folder)],
    }
    for name in chosen or parts:
        for table in parts[name]():
            print(markdown(table), flush=True)
