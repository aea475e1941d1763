"""Twenty browser sessions on one server, each with its own catalog."""

import statistics
import time
from pathlib import Path

import pandas as pd

from benchmarks import data
from benchmarks.pages import redraw
from benchmarks.scale import memory
from tests.browser import Visitor, chromium, expect, server

_PUPILS = 20
_ROUNDS = 4


def twenty_sessions(folder: Path) -> pd.DataFrame:
    """Any error shown, or anyone's fit of another's stars, ends the run."""
    rows = []
    with server() as (url, process), chromium() as browser:
        pupils = [Visitor(browser, url).open("catalog") for _ in range(_PUPILS)]
        watcher = Visitor(browser, url).open("?CO162=1&Fe166=1.2")
        for turn in range(_ROUNDS):
            # Each pupil's catalog has its own number of stars, by which its fits are known.
            sizes = {pupil: 200 + _PUPILS * turn + i for i, pupil in enumerate(pupils)}
            for pupil, size in sizes.items():
                path = data.saved(data.catalog(size, size, complete=True), folder / f"{size}.csv")
                pupil.go("Catalog").upload("Your own catalog", path).sees(f"{size} rows")
            for pupil in pupils[1:]:  # each asks for seventeen fits
                pupil.page.get_by_role("link", name="Compare").click()
            start = time.perf_counter()
            pupils[0].go("Calibrate").sees(f"of {sizes[pupils[0]]}")
            queued = time.perf_counter() - start
            typed = statistics.median(redraw(watcher.page, f"{2 + i / 2}") for i in range(7))
            peak = memory(process.pid)
            for pupil, size in sizes.items():
                scores = pupil.go("Calibrate").page.get_by_test_id("stMetric")
                expect(scores.filter(has_text="Stars kept")).to_contain_text(f"of {size}")
                pupil.go("Look up").sees("95% HDI")
                peak = max(peak, memory(process.pid))
            rows.append((str(turn + 1), round(typed, 2), round(queued, 1), round(peak)))
    titles = ["Round", "Typed look-up (s)", "A fit behind the others' (s)", "Server memory (MB)"]
    return pd.DataFrame(rows, columns=titles)
