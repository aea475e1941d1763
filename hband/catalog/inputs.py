"""Catalogs and spectra, in any mix, as one table of EWs."""

import os
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from typing import Any

import pandas as pd

from hband.bands import Recipe
from hband.catalog.read import ON_SPECTRA, ON_TABLES, as_catalog, holds_ews, read_file, warn_unused
from hband.errors import HbandError
from hband.io.files import File, PathLike, gather
from hband.spectra.batch import measure_all
from hband.spectra.measurement import MeasureSettings
from hband.spectra.spectrum import Spectrum

Source = Spectrum | File | PathLike
# Called with each sentence that says how an input was read.
Tell = Callable[[str], None]


def quiet(account: str) -> None:
    """The default: tell nobody."""


def as_items(
    sources: Source | Iterable[Source], besides: Iterable[Any] = ()
) -> list[File | Spectrum]:
    """Spectra and files, with folders and archives opened. Paths in `besides` have another use."""
    if isinstance(sources, Spectrum | File | str | os.PathLike):
        sources = [sources]
    if not isinstance(sources, Iterable):
        raise HbandError(f"Expected spectra, tables or paths, not {type(sources).__name__}.")
    taken = [path for path in besides if isinstance(path, str | os.PathLike)]
    items: list[File | Spectrum] = []
    for source in sources:
        items += [source] if isinstance(source, Spectrum) else gather([source], taken)
    return items


def read_labels(
    labels: pd.DataFrame | File | PathLike | None, answers: Mapping[str, str], tell: Tell
) -> pd.DataFrame | None:
    if labels is None:
        warn_unused(answers, ON_TABLES, "spectra without a table of labels")
        return None
    if isinstance(labels, pd.DataFrame):
        return as_catalog(labels, ["teff"], answers=answers)
    reading = read_file(labels, answers)
    tell(reading.account)
    return reading.catalog


def read_stars(
    inputs: Iterable[File | Spectrum],
    wanted: Recipe,
    answers: Mapping[str, str] | None = None,
    *,
    declared: Recipe | None = None,
    tell: Tell = quiet,
    progress: Callable[[float], None],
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

    parts, kinds = [], set()
    for catalogs, run in groupby(inputs, is_catalog):
        kinds.add(catalogs)
        items: list[Any] = list(run)
        if catalogs:
            for file in items:
                reading = read_file(file, settled, declared, wanted.lines)
                tell(reading.account)
                parts.append(reading.catalog)
        else:
            settings = MeasureSettings.from_answers(settled, declared or wanted)
            parts.append(measure_all(items, settings, progress=progress))
    if not parts:
        raise HbandError("There are no spectra or tables to read.")
    if kinds == {True}:
        warn_unused(settled, ON_SPECTRA, "catalogs")
    elif kinds == {False}:
        warn_unused(settled, ON_TABLES, "spectra")
    return parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)
