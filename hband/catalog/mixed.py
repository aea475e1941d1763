"""Catalogs and spectra, in any mix, as one table of EWs."""

from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from typing import Any

import pandas as pd

from hband.bands import Recipe
from hband.catalog.read import holds_ews, read_file
from hband.errors import HbandError
from hband.inference.progress import Progress, silent
from hband.io.files import File
from hband.spectra.spectrum import Spectrum


def read_stars(
    inputs: Iterable[File | Spectrum],
    wanted: Recipe,
    answers: Mapping[str, str] | None = None,
    *,
    declared: Recipe | None = None,
    tell: Callable[[str], Any] = lambda account: None,
    progress: Progress = silent,
    processes: bool = False,
) -> pd.DataFrame:
    """Spectra are measured as `wanted` says, unless the user has `declared` other bands.

    `answers` settle questions about either kind, and `tell` hears how each catalog was read.
    """
    settled = answers or {}

    def is_catalog(item: File | Spectrum) -> bool:
        try:
            return isinstance(item, File) and holds_ews(item, settled, wanted.lines)
        except HbandError:
            return False  # it gets its row, with the reason, among the spectra

    parts = []
    for catalogs, run in groupby(inputs, is_catalog):
        items: list[Any] = list(run)
        if catalogs:
            for file in items:
                reading = read_file(file, settled, declared, wanted.lines)
                tell(reading.account)
                parts.append(reading.catalog)
        else:
            from hband.spectra.batch import measure_all
            from hband.spectra.measurement import MeasureSettings

            settings = MeasureSettings.from_answers(settled, declared or wanted)
            parts.append(measure_all(items, settings, progress=progress, processes=processes))
    return parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)
