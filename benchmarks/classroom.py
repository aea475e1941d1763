"""Twenty browser sessions on one server, each with its own catalog."""

import statistics
from pathlib import Path

import pandas as pd

from benchmarks import data
from benchmarks.pages import redraw, seconds
from benchmarks.scale import memory
from tests.browser import Visitor, chromium, server

_PUPILS = 20
_LINES = ("CO156", "Al167", "CO166", "Fe161")


def twenty_sessions(folder: Path) -> pd.DataFrame:
    rows = []
    with server() as (url, process), chromium() as browser:
        pupils = [Visitor(browser, url).open("catalog") for _ in range(_PUPILS)]
        watcher = Visitor(browser, url).open("?CO162=1&Fe166=1.2")
        for turn, line in enumerate(_LINES):
            sizes = [200 + 20 * turn + number for number in range(_PUPILS)]
            for pupil, size in zip(pupils, sizes, strict=True):
                path = data.saved(data.catalog(size, size, complete=True), folder / f"{size}.csv")
                pupil.go("Catalog").upload("Your own catalog", path).sees(f"{size} rows")
            for pupil in pupils:  # all ask for seventeen fits, and nobody waits for them
                pupil.page.get_by_role("link", name="Compare").click()
            typed = [redraw(watcher.page, f"{2 + i / 2}") for i in range(7)]
            peak = memory(process.pid)
            refit = seconds(
                lambda line=line: (
                    pupils[0].page.get_by_role("link", name="Calibrate").click()
                    or pupils[0].sees(f"of {sizes[0]}").choose("Line", line)
                )
            )  # type: ignore[misc]
            for pupil, size in zip(pupils, sizes, strict=True):
                # The count in the scores shows that the fit is of this pupil's own catalog.
                pupil.go("Calibrate").choose("Line", line).sees(f"{size}.csv").sees(f" {line}")
                assert pupil.page.get_by_test_id("stMetric").filter(has_text=f"of {size}").count()
                pupil.go("Look up").sees("95% HDI")
                peak = max(peak, memory(process.pid))
            rows.append(
                (turn + 1, round(statistics.median(typed), 2), round(refit, 1), round(peak))
            )
    return pd.DataFrame(
        rows, columns=["Round", "Typed look-up (s)", "Two refits (s)", "Server memory (MB)"]
    )
