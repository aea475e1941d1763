"""What single relations say of a star, to stand beside the joint look-up."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import pandas as pd

from hband import samples
from hband.api import estimate, ready_made
from hband.errors import HbandError
from hband.present.rounding import parameter, parameter_interval
from hband.relations import paper
from hband.relations.fit import Fit
from hband.relations.settings import relation_problem


@cache
def paper_forms() -> dict[str, Fit]:
    """The paper's relations, as fitted to the sample."""
    relations = [paper.single_line(x, line) for x, lines in paper.LINES.items() for line in lines]
    relations[3:3] = map(paper.by_metallicity, paper.LINES["teff"])
    fits = (
        ready_made(relation_problem(samples.sample_catalog(), relation)) for relation in relations
    )
    return {str(fit.settings): fit for fit in fits if isinstance(fit, Fit)}


def single_line_results(star: pd.DataFrame, fits: Mapping[str, Fit], feh: float) -> pd.DataFrame:
    """One row for each fit whose lines the star has. `feh` picks the metallicity group."""
    rows = []
    for name, fit in fits.items():
        lines, target = list(fit.settings.lines), fit.settings.target
        if star.reindex(columns=lines).isna().any(axis=None):
            continue
        own = star.filter(["star", *lines, *(f"{x}_err" for x in lines), "ew_snr", "ew_recipe"])
        try:
            row = estimate(own, fit, feh=(feh, 0.1) if np.isfinite(feh) else None).iloc[0]
        except HbandError as error:
            rows.append((name, "", "", str(error)))
            continue
        span = parameter_interval(target, row[f"{target}_lo"], row[f"{target}_hi"])
        rows.append((name, parameter(target, row[target]), span, row["flags"] or row["notes"]))
    return pd.DataFrame(rows, columns=["Relation", "Value", "95% HDI", "Remarks"])
