"""The sample data."""

import re
from functools import cache
from pathlib import Path

import pandas as pd

from hband.catalog.read import read_catalog
from hband.installation import SITE

DATA = SITE / "sample_data"
CATALOG = DATA / "giants.csv"
OTHERS = DATA / "not_giants.csv"
FITS = DATA / "fits"
JOINT = DATA / "joint.nc"
SPECTRA = DATA / "spectra"
ARCTURUS = "HD124897"
BENCHMARKS = {ARCTURUS: "Arcturus (HD 124897)", "HD122563": "HD 122563"}


def sample_catalog() -> pd.DataFrame:
    """The 458 real giants that ship with hband, as a table of your own to change.

    Returns:
        One row a star: `teff` (K), `feh` and `logg` (dex), and EWs with errors (angstrom).

    Example:
        >>> cool = hband.sample_catalog().query("teff < 4000")
    """
    return _catalog(CATALOG).copy()


def not_giants() -> pd.DataFrame:
    """Real dwarfs, supergiants, Miras, carbon stars and warm stars."""
    return _catalog(OTHERS).copy()


@cache
def _catalog(path: Path) -> pd.DataFrame:
    return read_catalog(path)


@cache
def star_names() -> dict[str, str]:
    """The catalog's name for each sample star, by every spelling that a user may search for."""
    stars = sample_catalog()[["star", "cluster"]].fillna("").itertuples(index=False)
    spelled = {
        re.sub(r"^HD0*(\d+)", r"HD \1", star) + (f" in {cluster}" if cluster else ""): star
        for star, cluster in stars
        if star not in BENCHMARKS
    }
    return {title: star for star, title in BENCHMARKS.items()} | spelled
