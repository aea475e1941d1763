"""Twenty browser sessions on one server, each with its own catalog and spectra."""

import random
import shlex
import statistics
import sys
import time
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import data
from benchmarks.pages import redraw
from benchmarks.scale import memory
from tests.browser import CHROMIUM, QUIET, Visitor, chromium, expect, server

_SPECTRA = 3  # a pupil and round
_LINES = ["CO162", "Fe166", "CO156", "CO164"]  # Compare fits each


def _idle_browser(browser: Any, folder: Path) -> Any:
    """Real pupils bring their own processors, so this Chromium gets only the time left over."""
    wrapper = folder / "idle-chromium"
    wrapper.write_text(f'#!/bin/sh\nexec chrt --idle 0 {shlex.quote(CHROMIUM)} "$@"\n')
    wrapper.chmod(0o700)
    return browser.browser_type.launch(executable_path=wrapper, args=QUIET)


def _fit(pupil: Any, size: int) -> None:
    scores = pupil.go("Calibrate").page.get_by_test_id("stMetric")
    expect(scores.filter(has_text="Stars kept")).to_contain_text(f"of {size}")


def _look_up(pupil: Any, spectra: list[Path], archive: Path) -> None:
    """These spectra, in place of the last round's."""
    with zipfile.ZipFile(archive, "w") as packed:
        for number, path in enumerate(spectra):
            packed.write(path, f"{number}-{path.name}")
    pupil.go("Look up").click("Upload")
    if (earlier := pupil.page.get_by_role("button", name="Remove spectra")).count():
        earlier.click()
        pupil.settle()
    pupil.upload("Spectra, or", archive).sees(f"{len(spectra)} stars")


def twenty_sessions(folder: Path, count: int = 20, rounds: int = 12) -> pd.DataFrame:
    """The first pupil is timed. Any error shown, or a fit of another's stars, ends the run."""
    rows, chance = [], random.Random(0)
    spectra = [path for paths in data.spectra().values() for path in paths]
    with server() as (url, process), chromium() as browser:
        browsers = [browser, *[_idle_browser(browser, folder)] * (count - 1)]
        timed, *others = pupils = [Visitor(x, url, height=600).open("catalog") for x in browsers]
        for turn in range(rounds):
            # Each pupil's catalog has its own number of stars, by which its fits are known.
            # They alternate, so that any lasting rise in memory is not the catalogs' own.
            sizes = {pupil: 200 + count * (turn % 2) + i for i, pupil in enumerate(pupils)}
            for pupil, size in sizes.items():
                stars = data.catalog(size, 1000 * turn + size, complete=True)
                kept = stars.filter(regex=f"^(star|cluster|teff|feh|logg|{'|'.join(_LINES)})")
                path = data.saved(kept, folder / f"{size}.csv")
                pupil.go("Catalog").upload("Your own catalog", path).sees(f"{size} rows")
            for pupil in others:  # each asks for a fit of every line
                pupil.page.get_by_role("link", name="Compare").dispatch_event("click")
            for pupil in others:
                pupil.sees("Which line")
            start = time.perf_counter()
            _fit(timed, sizes[timed])
            queued = time.perf_counter() - start
            timed.go("Look up").click("Type EWs").type("CO162", "1").type("Fe166", "1.2")
            typed = statistics.median(redraw(timed.page, f"{2 + i / 2}") for i in range(7))
            busy = sum(pupil.page.get_by_test_id("stProgress").count() for pupil in others)
            peak = memory(process.pid)
            for pupil, size in sizes.items():
                _fit(pupil.settle(), size)
                _look_up(pupil, chance.sample(spectra, _SPECTRA), folder / f"spectra-{size}.zip")
                peak = max(peak, memory(process.pid))
            rows.append((str(turn + 1), busy, round(queued, 1), round(typed, 2), round(peak)))
            print(*rows[-1], file=sys.stderr)  # a round takes minutes
    titles = ["Round", "Others still fitting", "One fit (s)", "Typed look-up (s)", "Memory (MB)"]
    return pd.DataFrame(rows, columns=titles)
