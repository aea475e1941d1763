"""Many spectra to one table of EWs. A bad file gets a row with its reason."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hband.errors import HbandError
from hband.io.files import File, stem
from hband.spectra.measurement import Measurement, MeasureSettings, measure_spectrum
from hband.spectra.read import read_spectrum
from hband.spectra.spectrum import Spectrum

_WORTH_FORKING = 300
_shared: tuple[Sequence[File | Spectrum], MeasureSettings]


def measure_one(item: File | Spectrum, settings: MeasureSettings) -> Measurement:
    spectrum = item if isinstance(item, Spectrum) else read_spectrum(item, unit=settings.unit)
    return measure_spectrum(spectrum, settings)


def measure_all(
    items: Sequence[File | Spectrum],
    settings: MeasureSettings,
    *,
    progress: Callable[[float], None],
) -> pd.DataFrame:
    """One row an item, in order. If none can be measured, the first one's error is raised."""
    if not items:
        raise HbandError("There are no spectra to measure.")
    rows, errors = [], []
    for item, result in zip(items, _results(items, settings), strict=True):
        if isinstance(result, HbandError):
            errors.append(result)
            name = item.name if isinstance(item, File) else item.file
            reason = f"not measured: {result}"
            result = {"file": name, "star": stem(name), "notes": reason, "ew_flags": reason}
        rows.append(result)
        progress(len(rows) / len(items))
    if len(errors) == len(items):
        raise errors[0]
    lines = [name for line in settings.recipe.lines for name in (line, f"{line}_err")]
    trailing = ["rv", "rv_err", "ew_snr", "ew_recipe", "ew_flags", "notes"]
    trailing += [f"{line}_bad" for line in settings.recipe.lines]
    return pd.DataFrame(rows, columns=["file", "star", "source", *lines, *trailing])


def _results(
    items: Sequence[File | Spectrum], settings: MeasureSettings
) -> Iterator[dict[str, Any] | HbandError]:
    # Forking is safe only in a program without threads.
    if threading.active_count() > 1 or len(items) < _WORTH_FORKING or sys.platform != "linux":
        yield from (_row(item, settings) for item in items)
        return
    global _shared
    _shared = (items, settings)
    cores = min(len(os.sched_getaffinity(0)), 8)
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool(cores) as pool:
        yield from pool.imap(_shared_row, range(len(items)), chunksize=25)


def _shared_row(index: int) -> dict[str, Any] | HbandError:
    return _row(_shared[0][index], _shared[1])


def _row(item: File | Spectrum, settings: MeasureSettings) -> dict[str, Any] | HbandError:
    try:
        result = measure_one(item, settings)
    except HbandError as error:
        return error.with_traceback(None)
    spectrum, lines = result.spectrum, result.recipe.lines
    return {
        "file": spectrum.file,
        "star": spectrum.star,
        "source": spectrum.source,
        **dict(zip(lines, np.round(result.widths.ew, 4).tolist(), strict=True)),
        **dict(zip([f"{x}_err" for x in lines], np.round(result.errors, 4).tolist(), strict=True)),
        **{
            f"{x}_bad": round(float(y), 3)
            for x, y in zip(lines, result.widths.bad_share, strict=True)
        },
        "rv": np.nan if result.velocity.doubt else round(result.velocity.value, 1),
        "rv_err": round(result.velocity.error, 1),
        "ew_snr": round(result.snr, 1),
        "ew_recipe": str(result.recipe),
        "ew_flags": "; ".join(result.flags),
        "notes": "; ".join(result.flags + result.notes),
    }
