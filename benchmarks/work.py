"""Fitting, predicting and measuring, against peers."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import hband
from benchmarks import data
from hband.bands import BANDS

HBAND = [sys.executable, "-m", "hband"]


def run(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout


def _ran(command: Sequence[object]) -> int:
    run(*command)
    return 1


def rate(job: Callable[[], Any], repeats: int = 5) -> float:
    """What `job` says it produced, a second: the median after a first run to warm up."""
    rates = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        rates.append(job() / (time.perf_counter() - start))
    return float(statistics.median(rates[1:]))


def against_peers(peer_python: str, folder: Path) -> pd.DataFrame:
    peer = [peer_python, Path(__file__).with_name("peers.py")]
    stars, new = data.catalog(177, complete=True), data.catalog(10_000, 1, complete=True)
    # The peers take the EWs as exact and the stars as independent.
    stars = stars.drop(columns=["cluster", *(f"{line}_err" for line in BANDS)])
    path, new_path = data.saved(stars, folder / "177.csv"), data.saved(new, folder / "new.csv")
    sixteen, rows = [line for line in BANDS if line != "Fe166"], []

    def compare(work: str, unit: str, ours: float, theirs: float | str) -> None:
        rows.append(
            (
                work,
                unit,
                f"{ours:,.3g}" if ours < 100 else f"{ours:,.0f}",
                f"{float(theirs):,.4g}",
                f"{ours / float(theirs):.1f}x",
            )
        )

    def refits(lines: list[str], **options: Any) -> float:
        return rate(
            lambda: sum(hband.fit(stars, lines=x, **options).diagnostics.ess_min for x in lines), 3
        )

    for work, lines, order in (
        ("linear", ["CO162"] * 3, 1),
        ("cubic", ["CO162"] * 2, 3),
        ("16 lines", sixteen, 1),
    ):
        theirs = run(*peer, "refit", path, ",".join(lines), order)
        compare(
            f"Refit, 177 stars, {work}", "effective draws/s", refits(lines, order=order), theirs
        )
    theirs = run(*peer, "refit", path, "CO162", "groups")
    compare(
        "Refit by metallicity", "effective draws/s", refits(["CO162"], by_metallicity=True), theirs
    )

    words = ["fit", path, "--target", "teff", "--lines", "CO162", "-o", folder / "fit.nc"]
    commands = [[*HBAND, *words], [*peer, "script", path, folder / "peer.nc"]]
    ours, script = (rate(partial(_ran, command), 3) for command in commands)
    compare("A fit as a new process", "runs/s", ours, script)

    theirs = run(*peer, "predict", path, new_path)
    fits = [hband.load_fit(folder / "fit.nc") for _ in range(6)]  # nothing is kept between runs
    compare(
        "10,000 stars, one relation",
        "stars/s",
        rate(lambda: len(hband.estimate(new, fits.pop()))),
        theirs,
    )
    compare(
        "10,000 stars, joint look-up", "stars/s", rate(lambda: len(hband.estimate(new)), 3), theirs
    )

    for library, files in data.spectra().items():
        ours = rate(lambda files=files: len(hband.measure(files)))  # type: ignore[misc]
        compare(
            f"Read and measure {library} spectra",
            "spectra/s",
            ours,
            run(*peer, "measure", library, *files),
        )
    return pd.DataFrame(rows, columns=["Work", "Unit", "hband", "Peer", "Ratio"])
