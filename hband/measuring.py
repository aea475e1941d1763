"""`hband.measure`: spectra to a table of EWs, with labels if there are any."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import pandas as pd

from hband.bands import Recipe
from hband.catalog.labels import join_labels
from hband.catalog.read import as_catalog, read_bands, read_catalog
from hband.inference.progress import Progress, silent
from hband.io.files import File, PathLike, gather
from hband.spectra.batch import measure_all
from hband.spectra.measurement import MeasureSettings
from hband.spectra.spectrum import Spectrum

Source = Spectrum | File | PathLike


def measure(
    spectra: Source | Iterable[Source],
    *,
    labels: pd.DataFrame | PathLike | None = None,
    resolving_power: float | None = None,
    medium: str | None = None,
    rv: float | Literal["auto"] | None = None,
    bands: PathLike | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """EWs and their errors (angstrom) at R = 1200, one row a spectrum.

    `spectra` are spectra, files, folders or zip archives. The keywords override what the files
    declare. With `labels`, `result.attrs["labels"]` says what did not match.
    """
    sources = [spectra] if isinstance(spectra, Spectrum | File | str | Path) else list(spectra)  # type: ignore[arg-type]
    items = [x for s in sources for x in ([s] if isinstance(s, Spectrum) else gather([s]))]
    recipe = Recipe() if bands is None else read_bands(bands)
    table = measure_all(
        items, MeasureSettings(resolving_power, medium, rv, None, recipe), progress=progress
    )
    if labels is None:
        return table
    parameters = (
        as_catalog(labels, ["teff"]) if isinstance(labels, pd.DataFrame) else read_catalog(labels)
    )
    join = join_labels(table, parameters)
    join.catalog.attrs["labels"] = join.account
    return join.catalog
