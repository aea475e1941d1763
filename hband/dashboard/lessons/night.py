"""The lesson on a real night: one spoiled spectrum, looked up whole and by its EWs."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from hband import samples
from hband.api import default_calibration, posterior, read_input
from hband.catalog.select import LABELS
from hband.dashboard.lessons.simulations import observed
from hband.errors import HbandError
from hband.joint.star import Posterior
from hband.present.rounding import best_value, parameter
from hband.validation.night import Night, spoiled

WHOLE, EWS = "Whole spectrum", "EWs only"


@cache
def listed() -> pd.Series:
    """The M67 giant's row of the catalog."""
    return samples.sample_catalog().set_index("star").loc[observed().spectrum.star]


def answers(night: Night, seed: int) -> dict[str, Posterior | HbandError]:
    """By method: the answer, or why there is none."""
    spectrum = replace(
        spoiled(observed(), night, np.random.default_rng(seed)), star="simulated night"
    )
    star = read_input(spectrum, default_calibration()).assign(**listed()[list(LABELS)].to_dict())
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
    columns["Catalog"] = [parameter(x, listed()[x]) for x in LABELS]
    return pd.DataFrame(columns, list(LABELS.values()))
