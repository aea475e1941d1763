"""What single relations say of a star, to stand beside the joint look-up."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
import pandas as pd

from hband import samples
from hband.api import default_calibration, read_input, ready_made
from hband.bands import Recipe
from hband.catalog.stars import with_known
from hband.errors import HbandError
from hband.inference.progress import silent
from hband.inference.results import result_columns
from hband.joint.cross_check import cross_check, findings_of
from hband.joint.star import Posterior
from hband.present.rounding import parameter, parameter_interval
from hband.relations import paper
from hband.relations.estimate import apply_relation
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


def single_line_results(
    star: pd.DataFrame, fits: Mapping[str, Fit], feh: float, posterior: Posterior | None = None
) -> pd.DataFrame:
    """One row for each fit whose lines the star has. `feh` picks the metallicity group.

    One joint look-up checks them all: the star's `posterior`, if that is already made.
    """
    found = (
        findings_of(posterior.answer)
        if posterior
        else cross_check(star, default_calibration, Recipe(), (), slice(1), np.ones(1, bool))
    )
    solve = partial(apply_relation, check=lambda block, wanted: found)
    rows = []
    for name, fit in fits.items():
        lines, target = list(fit.settings.lines), fit.settings.target
        if star.reindex(columns=lines).isna().any(axis=None):
            continue
        own = star.filter(
            ["star", *lines, *(f"{x}_err" for x in lines), "ew_snr", "ew_recipe", "known_teff"]
        )
        try:
            own = with_known(read_input(own, fit), feh=feh if np.isfinite(feh) else None)
            row = {key: x[0] for key, x in result_columns(own, fit, solve, 1, silent).items()}
        except HbandError as error:
            rows.append((name, "", "", str(error)))
            continue
        span = parameter_interval(target, row[f"{target}_lo"], row[f"{target}_hi"])
        rows.append((name, parameter(target, row[target]), span, row["flags"] or row["notes"]))
    return pd.DataFrame(rows, columns=["Relation", "Value", "95% HDI", "Remarks"])
