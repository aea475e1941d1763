"""Inputs of any size. They are simulated: sample stars, drawn again with noise."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import hband
from hband import samples
from hband.bands import BANDS
from hband.present.export import write_table


def catalog(count: int, seed: int = 0, *, complete: bool = False) -> pd.DataFrame:
    """`complete` stars have [Fe/H] and all seventeen lines."""
    stars, random = hband.sample_catalog(), np.random.default_rng(seed)
    stars = stars.dropna(subset=["feh", *BANDS]) if complete else stars
    stars = stars.sample(count, replace=True, random_state=seed, ignore_index=True)
    stars["star"] = [f"simulated {seed}-{i}" for i in range(count)]
    spreads = {"teff": 60.0, "feh": 0.1} | dict.fromkeys(BANDS, 0.06)
    for name, spread in spreads.items():
        stars[name] = (stars[name] + random.normal(0, spread, count)).round(3)
    for line in BANDS:
        stars[f"{line}_err"] = (stars[f"{line}_err"] + random.uniform(0.02, 0.08, count)).round(3)
    return stars.drop(columns=["label_source", "label_quality", "credit"])


def saved(stars: pd.DataFrame, path: Path) -> Path:
    write_table(stars, path)
    return path


def repeated(path: Path, times: int, out: Path) -> Path:
    """A CSV catalog many times over, under new names, without holding it in memory."""
    header, _, rows = path.read_bytes().partition(b"\n")
    with out.open("wb") as stream:
        stream.write(header + b"\n")
        for copy in range(times):
            stream.write(rows.replace(b"simulated ", b"simulated %d-" % copy))
    return out


def linked(files: list[Path], count: int, folder: Path) -> Path:
    """A folder of `count` links to these files."""
    folder.mkdir()
    for number in range(count):
        original = files[number % len(files)].resolve()
        (folder / f"{number}{original.suffix}").symlink_to(original)
    return folder


def spectra() -> dict[str, list[Path]]:
    """Forty files of each library, if HBAND_SPECTRA says where they are; or else the examples."""
    if folder := os.environ.get("HBAND_SPECTRA"):
        return {x: sorted(Path(folder, x.lower()).glob("*.fits"))[:40] for x in ("IRTF", "APOGEE")}
    return {"example": sorted(samples.SPECTRA.iterdir()) * 10}
