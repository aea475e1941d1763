"""The joint calibration and its look-ups, against peers."""

import os
import time
from pathlib import Path

import pandas as pd

import hband
from benchmarks import data
from benchmarks.work import HBAND, rate, run
from hband.bands import BANDS

Row = tuple[str, str, float, float]
_MANY_FILES = 2000


def against_peers(peer_python: str, folder: Path) -> pd.DataFrame:
    """Without HBAND_SPECTRA the Cannon has nothing to train on, and its rows are left out."""
    rows = [_many_stars(peer_python, folder)]
    if spectra := os.environ.get("HBAND_SPECTRA"):
        for library in ("IRTF", "APOGEE"):
            rows += _spectra(peer_python, library, Path(spectra), folder)
    rows.append(_new_process(folder))
    return pd.DataFrame(
        [(work, unit, f"{x:,.4g}", f"{y:,.4g}", f"{x / y:.3g}x") for work, unit, x, y in rows],
        columns=["Work", "Unit", "hband", "Peer", "Ratio"],
    )


def _many_stars(peer_python: str, folder: Path) -> Row:
    stars, new = data.catalog(177, complete=True), data.catalog(10_000, 1, complete=True)
    stars = stars.drop(columns=["cluster", *(f"{line}_err" for line in BANDS)])
    paths = data.saved(stars, folder / "177.csv"), data.saved(new, folder / "new.csv")
    theirs = run(peer_python, Path(__file__).with_name("peers.py"), "predict", *paths)
    ours = rate(lambda: len(hband.estimate(new)), 3)
    return "10,000 joint look-ups, against Bambi's predict", "stars/s", ours, float(theirs)


def _spectra(peer_python: str, library: str, folder: Path, scratch: Path) -> list[Row]:
    """Twenty giants from across the library: a call for each, one for all, and one for many."""
    stars = pd.read_csv(folder / f"{library.lower()}_labels.csv")
    names = (stars[stars["calibrator"]] if "calibrator" in stars else stars)["file"]
    files = [folder / library.lower() / name for name in names.sample(20, random_state=0)]
    theirs = run(peer_python, Path(__file__).with_name("cannon.py"), library, *files).split()[0]
    each = rate(lambda: len([hband.posterior(file) for file in files]), 3)
    together = rate(lambda: len(hband.estimate(files)), 3)
    night = data.linked(files, _MANY_FILES, scratch / library)
    start = time.perf_counter()
    many = len(hband.estimate(night)) / (time.perf_counter() - start)
    return [
        (f"{library} file to posterior, against a Cannon", "spectra/s", each, float(theirs)),
        ("The same, twenty files in one call", "spectra/s", together, float(theirs)),
        (f"The same, {_MANY_FILES:,} files, on all cores", "spectra/s", many, float(theirs)),
    ]


def _new_process(folder: Path) -> Row:
    """In seconds, so here a smaller ratio is better."""
    fit = [*HBAND, "fit", Path(__file__).parents[1] / "sample_data" / "giants.csv"]

    def seconds(name: str, *words: str) -> float:
        return 1 / rate(lambda: run(*fit, *words, "-o", folder / name) is not None, 3)

    joint = seconds("joint.nc", "--joint")
    relation = seconds("relation.nc", "--target", "teff", "--lines", "CO162")
    return "`hband fit --joint`, against a relation's fit", "s", joint, relation
