"""Fitting, predicting and measuring, against peers."""

import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hband
from benchmarks import data
from hband.bands import BANDS

HBAND = [sys.executable, "-m", "hband"]
_DRAWS = "effective draws/s"
_EW_ERROR = 0.3
_REFITS = 90  # which last about as long as a peer's few, so that a slow moment counts as little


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
    rows = []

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

    def refits(catalog: pd.DataFrame, lines: list[str], **options: Any) -> float:
        """With a new seed each time, since a fit's effective draws vary by a fifth."""
        seeds = itertools.count()
        fit = partial(hband.fit, catalog, **options)
        return rate(
            lambda: sum(fit(lines=x, seed=next(seeds)).diagnostics.ess_min for x in lines),
            _REFITS // len(lines),
        )

    for work, lines, order in (
        ("linear", ["CO162"] * 3, 1),
        ("cubic", ["CO162"] * 2, 3),
        ("linear, six other lines", ["CO156", "Mg157", "CO160", "Fe161", "CO166", "Al167"], 1),
    ):
        theirs = run(*peer, "refit", path, ",".join(lines), order)
        compare(f"Refit, 177 stars, {work}", _DRAWS, refits(stars, lines, order=order), theirs)
    theirs = run(*peer, "refit", path, "CO162", "groups")
    compare("Refit by metallicity", _DRAWS, refits(stars, ["CO162"], by_metallicity=True), theirs)

    noise = np.random.default_rng(0).normal(0, _EW_ERROR, len(stars))
    noisy = stars.assign(CO162=stars["CO162"] + noise, CO162_err=_EW_ERROR)
    for form, order in (("linear", 1), ("cubic", 3)):
        theirs = run(*peer, "latent", data.saved(noisy, folder / "noisy.csv"), order)
        ours = refits(noisy, ["CO162"], order=order)
        compare(f"Refit with EW errors of {_EW_ERROR} Å, {form}", _DRAWS, ours, theirs)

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

    for library, files in data.spectra().items():
        ours = rate(lambda files=files: len(hband.measure(files)))  # type: ignore[misc]
        compare(
            f"Read and measure {library} spectra",
            "spectra/s",
            ours,
            run(*peer, "measure", library, *files),
        )
    return pd.DataFrame(rows, columns=["Work", "Unit", "hband", "Peer", "Ratio"])
