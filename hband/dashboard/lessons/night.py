"""The lesson on a real night: one spoiled spectrum, looked up whole and by its EWs."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from hband import samples
from hband.api import default_calibration, posterior, read_input
from hband.catalog.select import LABELS
from hband.errors import HbandError
from hband.joint.star import Posterior
from hband.present.rounding import best_value, parameter
from hband.spectra.measurement import Measurement, MeasureSettings, measure_spectrum
from hband.spectra.read import read_spectrum
from hband.validation.night import Night, spoiled

WHOLE, EWS = "Whole spectrum", "EWs only"


@cache
def _observed() -> tuple[Measurement, pd.Series]:
    """The M67 giant, and its row of the catalog."""
    spectrum = read_spectrum(samples.SPECTRA / "M67_giant.csv")
    listed = samples.sample_catalog().set_index("star").loc[spectrum.star]
    return measure_spectrum(spectrum, MeasureSettings()), listed


def answers(night: Night, seed: int) -> dict[str, Posterior | HbandError]:
    """By method: the answer, or why there is none."""
    clean, listed = _observed()
    spectrum = replace(spoiled(clean, night, np.random.default_rng(seed)), star="simulated night")
    star = read_input(spectrum, default_calibration()).assign(**listed[list(LABELS)].to_dict())
    found: dict[str, Posterior | HbandError] = {}
    for method in (WHOLE, EWS):
        try:
            found[method] = posterior(star, ews_only=method == EWS)
        except HbandError as error:
            found[method] = error
    return found


def side_by_side(stars: dict[str, Posterior]) -> pd.DataFrame:
    """Each answer with its 1σ error, beside the catalog's values."""

    def cell(name: str, row: pd.Series) -> str:
        if not np.isfinite(row[f"{name}_lo"]):
            return best_value(name, row)
        error = parameter(name, row[f"{name}_err"]).lstrip("+")
        return f"{parameter(name, row[name], unit=False)} ± {error}"

    columns = {method: [cell(x, star.result) for x in LABELS] for method, star in stars.items()}
    columns["Catalog"] = [parameter(x, _observed()[1][x]) for x in LABELS]
    return pd.DataFrame(columns, list(LABELS.values()))
