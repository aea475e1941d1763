"""Where the dashboard's files and the sample data are, in a checkout or an installed wheel."""

from functools import cache
from pathlib import Path

import pandas as pd

from hband.catalog.read import read_catalog

_PACKAGE = Path(__file__).parent
SITE = _PACKAGE / "site" if (_PACKAGE / "site").is_dir() else _PACKAGE.parent
DATA = SITE / "sample_data"
CATALOG = DATA / "giants.csv"
FITS = DATA / "fits"
JOINT = DATA / "joint.nc"
SPECTRA = DATA / "spectra"


@cache
def sample_catalog() -> pd.DataFrame:
    """The 458 real giants that ship with hband. Copy it before changing it."""
    return read_catalog(CATALOG)
