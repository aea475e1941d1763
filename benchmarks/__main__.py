"""`python -m benchmarks PEER_PYTHON [calls] [work] [pages] [large] [scale] [class]`."""

import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks import calls, classroom, pages, scale, work
from hband.validation.document import markdown

peer_python, *chosen = sys.argv[1:]
print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}\n")
with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    parts = {
        "calls": lambda: [calls.on_the_sample()],
        "work": lambda: [work.against_peers(peer_python, folder)],
        "pages": lambda: [pages.first_fit(folder), pages.against_one_plot(), pages.sample_views()],
        "large": lambda: [pages.large_views(folder)],
        "scale": lambda: [scale.every_command(folder), scale.growth(folder)],
        "class": lambda: [classroom.twenty_sessions(folder)],
    }
    for name in chosen or parts:
        for table in parts[name]():
            print(markdown(table), flush=True)
